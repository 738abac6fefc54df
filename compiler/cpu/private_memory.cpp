#include "compiler/cpu/private_memory.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <llvm/Support/KnownBits.h>
#include "compiler/cpu/work_item.h"
#include "compiler/ir/uses.h"
#include "compiler/primitives.h"
#include "compiler/vectorise/lane.h"
#include "compiler/vectorise/pack.h"

namespace heddle::compiler {
namespace {

// Every use of a variable that can be interleaved.
struct ElementUses {
  std::uint64_t element_bytes = 0;
  std::vector<llvm::GetElementPtrInst*> addresses;
  std::vector<llvm::Instruction*> vector_accesses;
  std::vector<llvm::MemSetInst*> fills;
};

// Of what the instruction adds to its pointer.
llvm::Align known_alignment(const llvm::GetElementPtrInst& address) {
  llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> terms;
  llvm::APInt fixed(64, 0);
  if (!address.collectOffset(address.getDataLayout(), 64, terms, fixed)) return {};
  unsigned zeros = std::min(fixed.countr_zero(), llvm::Log2_64(max_alignment));
  for (const auto& [index, scale] : terms)
    zeros = std::min(
        zeros, scale.countr_zero() + llvm::computeKnownBits(index, address.getDataLayout()).countMinTrailingZeros());
  return llvm::Align(std::uint64_t{1} << zeros);
}

std::optional<ElementUses> element_uses(llvm::AllocaInst& variable) {
  ElementUses uses;
  llvm::Align least_alignment = variable.getAlign();
  llvm::SetVector<llvm::Value*> pointers;
  pointers.insert(&variable);
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    for (llvm::Use& use : pointers[i]->uses()) {
      auto* user = llvm::cast<llvm::Instruction>(use.getUser());
      auto* fill = llvm::dyn_cast<llvm::MemSetInst>(user);
      if (auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(user)) {
        uses.addresses.push_back(address);
        pointers.insert(user);
      } else if (llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::AddrSpaceCastInst>(user)) {
        pointers.insert(user);
      } else if (fill && llvm::isa<llvm::ConstantInt>(fill->getLength()) && !fill->getLengthInBytes()->isZero()) {
        uses.fills.push_back(fill);
        least_alignment = llvm::commonAlignment(std::min(least_alignment, fill->getDestAlign().valueOrOne()),
                                                fill->getLengthInBytes()->getZExtValue());
      } else if (llvm::isa<llvm::LoadInst>(user) || (llvm::isa<llvm::StoreInst>(user) && use.getOperandNo() == 1)) {
        llvm::Type* type = llvm::getLoadStoreType(user);
        const std::uint64_t bits = variable.getDataLayout().getTypeSizeInBits(type->getScalarType());
        if (type->isAggregateType() || bits % 8 != 0 || (uses.element_bytes != 0 && uses.element_bytes != bits / 8))
          return std::nullopt;
        uses.element_bytes = bits / 8;
        least_alignment = std::min(least_alignment, llvm::getLoadStoreAlignment(user));
        if (type->isVectorTy()) uses.vector_accesses.push_back(user);
      } else {
        return std::nullopt;
      }
    }
  }
  const bool mixes_with_other_memory = llvm::any_of(pointers, [&](llvm::Value* pointer) {
    return llvm::isa<llvm::PHINode, llvm::SelectInst>(pointer) &&
           llvm::any_of(llvm::cast<llvm::User>(pointer)->operand_values(), [&](llvm::Value* operand) {
             return operand->getType()->isPointerTy() && !pointers.contains(operand);
           });
  });
  if (mixes_with_other_memory || !llvm::isPowerOf2_64(uses.element_bytes) ||
      least_alignment.value() < uses.element_bytes)
    return std::nullopt;
  const auto steps_by_elements = [&](const llvm::GetElementPtrInst* address) {
    return known_alignment(*address).value() >= uses.element_bytes;
  };
  return llvm::all_of(uses.addresses, steps_by_elements) ? std::optional(uses) : std::nullopt;
}

void split_vector_access(llvm::Instruction& access, std::uint64_t step_bytes, llvm::Align alignment) {
  llvm::IRBuilder<> builder(&access);
  llvm::Type* type = llvm::getLoadStoreType(&access);
  const auto place = [&](std::size_t index) {
    return builder.CreatePtrAdd(llvm::getLoadStorePointerOperand(&access), builder.getInt64(index * step_bytes));
  };
  Components elements;
  if (llvm::isa<llvm::StoreInst>(access)) {
    take_apart(builder, access.getOperand(0), elements);
    for (auto [index, element] : llvm::enumerate(elements))
      builder.CreateAlignedStore(element, place(index), alignment);
  } else {
    for (auto [index, element] : llvm::enumerate(component_types(type)))
      elements.push_back(builder.CreateAlignedLoad(element, place(index), alignment));
    llvm::ArrayRef<llvm::Value*> rest = elements;
    access.replaceAllUsesWith(put_together(builder, type, rest));
  }
  access.eraseFromParent();
}

void expand_fill(llvm::MemSetInst& fill, std::uint64_t element_bytes, unsigned lanes) {
  llvm::IRBuilder<> builder(&fill);
  const auto bytes = static_cast<unsigned>(element_bytes);
  llvm::Value* element =
      builder.CreateBitCast(builder.CreateVectorSplat(bytes, fill.getValue()), builder.getIntNTy(8 * bytes));
  const auto [body, index] = llvm::SplitBlockAndInsertSimpleForLoop(
      builder.getInt64(fill.getLengthInBytes()->getZExtValue() / element_bytes), fill.getIterator());
  builder.SetInsertPoint(body);
  builder.CreateStore(element, builder.CreatePtrAdd(fill.getRawDest(),
                                                    builder.CreateMul(index, builder.getInt64(element_bytes * lanes))));
  fill.eraseFromParent();
}

void interleave(const ElementUses& uses, unsigned lanes) {
  for (llvm::MemSetInst* fill : uses.fills) expand_fill(*fill, uses.element_bytes, lanes);
  for (llvm::Instruction* access : uses.vector_accesses)
    split_vector_access(*access, uses.element_bytes * lanes, llvm::Align(uses.element_bytes));
  for (llvm::GetElementPtrInst* address : uses.addresses) {
    llvm::IRBuilder<> builder(address);
    llvm::Value* offset =
        builder.CreateMul(llvm::emitGEPOffset(&builder, address->getDataLayout(), address), builder.getInt64(lanes));
    replace_and_erase(*address, builder.CreatePtrAdd(address->getPointerOperand(), offset));
  }
}

// The alignment that LLVM inferred from the variable's does not hold for a lane's element of it.
void limit_alignments(llvm::Value& pointer, llvm::Align alignment, llvm::SmallPtrSetImpl<llvm::Value*>& seen) {
  if (!seen.insert(&pointer).second) return;
  for (llvm::User* user : pointer.users()) {
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(user))
      load->setAlignment(alignment);
    else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(user))
      store->setAlignment(alignment);
    else
      limit_alignments(*user, alignment, seen);
  }
}

}  // namespace

void forget_volatile_ids(llvm::Function& entry) {
  for (llvm::Instruction& instruction : entry.getEntryBlock()) {
    auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (!store || !store->getValueOperand()->getType()->isIntegerTy()) continue;
    auto* variable = llvm::dyn_cast<llvm::AllocaInst>(store->getPointerOperand());
    const auto leaves_it_alone = [&](const llvm::User* user) {
      return user == store || llvm::isa<llvm::LoadInst, llvm::LifetimeIntrinsic>(user);
    };
    if (!variable || !llvm::all_of(variable->users(), leaves_it_alone)) continue;
    store->setVolatile(false);
    for (llvm::User* user : variable->users())
      if (auto* load = llvm::dyn_cast<llvm::LoadInst>(user)) load->setVolatile(false);
  }
}

void place_private_variables(llvm::Function& work_item, unsigned lanes, Frame& frame) {
  std::vector<llvm::AllocaInst*> variables;
  for (llvm::Instruction& instruction : llvm::instructions(work_item))
    if (auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) variables.push_back(variable);

  llvm::Argument* start = work_item.getArg(frame_parameter);
  for (llvm::AllocaInst* variable : variables) {
    const std::uint64_t bytes =
        llvm::alignTo(*variable->getAllocationSize(work_item.getDataLayout()), variable->getAlign());
    const std::optional<ElementUses> uses = lanes > 1 ? element_uses(*variable) : std::nullopt;
    if (uses) {
      interleave(*uses, lanes);
      llvm::SmallPtrSet<llvm::Value*, 16> seen;
      limit_alignments(*variable, llvm::Align(uses->element_bytes), seen);
    }
    const std::uint64_t offset =
        frame.reserve(bytes * lanes, std::max(variable->getAlign(), llvm::Align(uses ? 64 : 1)));
    llvm::IRBuilder<> builder(variable);
    replace_and_erase(*variable, lane_element(builder, builder.CreatePtrAdd(start, builder.getInt64(offset)),
                                              uses ? uses->element_bytes : bytes));
  }

  for (llvm::CallInst* call : calls_in(work_item, primitive::is_private)) {
    llvm::IRBuilder<> builder(call);
    llvm::Value* offset = builder.CreateSub(builder.CreatePtrToInt(call->getArgOperand(0), builder.getInt64Ty()),
                                            builder.CreatePtrToInt(start, builder.getInt64Ty()));
    replace_and_erase(
        *call, builder.CreateZExt(builder.CreateICmpULT(offset, builder.getInt64(frame.bytes())), call->getType()));
  }
}

}  // namespace heddle::compiler
