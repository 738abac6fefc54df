#include "compiler/check/padding.h"

#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/InstIterator.h>

namespace heddle::compiler::checking {
namespace {

constexpr std::uint64_t most_runs = 64;

bool holds_pointer(const llvm::Type* type) {
  return type->isPointerTy() || type->isTargetExtTy() || llvm::any_of(type->subtypes(), holds_pointer);
}

// Only Clang's names tell a union from a struct.
bool is_union(const llvm::Type* type) {
  const auto* record = llvm::dyn_cast<llvm::StructType>(type);
  return record && record->hasName() && record->getName().starts_with("union.");
}

}  // namespace

Members::Members(const llvm::Module& module) : data_(module.getDataLayout()) {
  for (const llvm::Function& function : module) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      if (!llvm::isa<llvm::GetElementPtrInst>(instruction)) continue;
      for (auto step = llvm::gep_type_begin(instruction); step != llvm::gep_type_end(instruction); ++step)
        if (const auto* index = llvm::dyn_cast<llvm::ConstantInt>(step.getOperand()); index && step.isStruct())
          addressed_.insert({step.getStructType(), index->getZExtValue()});
    }
  }
}

// Clang writes some padding out as an array of bytes, which no code then names.
bool Members::is_padding(llvm::StructType* record, unsigned index) const {
  const llvm::Type* type = record->getElementType(index);
  return is_union(type) || (index != 0 && type->isArrayTy() && type->getArrayElementType()->isIntegerTy(8) &&
                            !addressed_.contains({record, index}));
}

void Members::find(llvm::Type* type, std::uint64_t offset, Without without, std::vector<ByteRun>& runs) const {
  auto* record = llvm::dyn_cast<llvm::StructType>(type);
  llvm::Type* element = type->isArrayTy() ? type->getArrayElementType() : nullptr;
  const bool may_hold_padding =
      element && (element->isStructTy() || data_.getTypeStoreSize(element) != data_.getTypeAllocSize(element));
  if (record && runs.size() < most_runs) {
    for (unsigned index = 0; index < record->getNumElements(); ++index)
      if (!is_padding(record, index))
        find(record->getElementType(index), offset + data_.getStructLayout(record)->getElementOffset(index), without,
             runs);
  } else if (without == Without::arrays && type->isAggregateType()) {
    return;
  } else if (may_hold_padding && type->getArrayNumElements() <= most_runs) {
    for (std::uint64_t index = 0; index < type->getArrayNumElements(); ++index)
      find(element, offset + index * data_.getTypeAllocSize(element), without, runs);
  } else if (without != Without::pointers || !holds_pointer(type)) {
    if (runs.empty() || runs.back().offset + runs.back().bytes != offset) runs.push_back({offset, 0});
    runs.back().bytes += data_.getTypeStoreSize(type);
  }
}

std::vector<ByteRun> Members::runs(llvm::Type* type, Without without) const {
  std::vector<ByteRun> found;
  if (without != Without::arrays || !is_union(type)) find(type, 0, without, found);
  return found;
}

llvm::StructType* copied_type(const llvm::MemTransferInst& copy) {
  for (const llvm::Value* pointer : {copy.getRawDest(), copy.getRawSource()}) {
    if (const auto* cast = llvm::dyn_cast<llvm::AddrSpaceCastOperator>(pointer)) pointer = cast->getPointerOperand();
    const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(pointer);
    const auto* step = llvm::dyn_cast<llvm::GEPOperator>(pointer);
    auto* type = llvm::dyn_cast_if_present<llvm::StructType>(variable ? variable->getAllocatedType()
                                                             : step   ? step->getResultElementType()
                                                                      : nullptr);
    const std::optional<llvm::APInt> length = copy.getLengthInBytes();
    if (type && length && *length == copy.getDataLayout().getTypeAllocSize(type).getFixedValue()) return type;
  }
  return nullptr;
}

}  // namespace heddle::compiler::checking
