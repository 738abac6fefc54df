#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/uses.h"
#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

// Loads each run of wanted elements in the largest pieces that are aligned.
void split_masked_load(llvm::IntrinsicInst& load) {
  llvm::IRBuilder<> build(&load);
  const auto* type = llvm::cast<llvm::FixedVectorType>(load.getType());
  const unsigned length = type->getNumElements();
  const std::uint64_t element_bytes = load.getDataLayout().getTypeStoreSize(type->getElementType());
  const auto& mask = *llvm::cast<llvm::Constant>(load.getArgOperand(1));
  const auto is_wanted = [&](unsigned index) {
    return index < length && mask.getAggregateElement(index)->isOneValue();
  };
  llvm::Value* whole = load.getArgOperand(2);
  for (unsigned first = 0, count = 1; first < length; first += count) {
    count = 1;
    if (!is_wanted(first)) continue;
    while (first % (2 * count) == 0 && llvm::all_of(llvm::seq(first, first + 2 * count), is_wanted)) count *= 2;
    llvm::LoadInst* piece = build.CreateAlignedLoad(
        llvm::FixedVectorType::get(type->getElementType(), count),
        build.CreateConstGEP1_64(build.getInt8Ty(), load.getArgOperand(0), first * element_bytes),
        llvm::commonAlignment(load.getParamAlign(0).valueOrOne(), first * element_bytes));
    piece->copyMetadata(load, llvm::LLVMContext::MD_invariant_load);
    for (unsigned index = 0; index < count; ++index)
      whole = build.CreateInsertElement(whole, build.CreateExtractElement(piece, index), first + index);
  }
  replace_and_erase(load, whole);
}

}  // namespace

void make_loads_exact(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function)))
    if (auto* load = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
        load && load->getIntrinsicID() == llvm::Intrinsic::masked_load)
      split_masked_load(*load);
}

}  // namespace heddle::compiler::ptx
