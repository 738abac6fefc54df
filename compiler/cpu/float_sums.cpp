#include "compiler/cpu/float_sums.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/ir/passes.h"
#include "compiler/ir/uses.h"

namespace heddle::compiler {
namespace {

llvm::Value* without_casts(llvm::Value* value) {
  while (auto* cast = llvm::dyn_cast<llvm::BitCastInst>(value)) value = cast->getOperand(0);
  return value;
}

// Whether nothing before the swap writes memory, or needs the load but for the sum.
bool can_load_later(llvm::LoadInst& load, llvm::Instruction& sum, llvm::AtomicCmpXchgInst& swap) {
  for (llvm::Instruction* between = load.getNextNode(); between != &swap; between = between->getNextNode()) {
    if (between->mayHaveSideEffects()) return false;
    if (between == &sum || llvm::isa<llvm::BitCastInst>(between)) continue;
    const auto is_too_early = [&](llvm::Value* operand) {
      return without_casts(operand) == &load || without_casts(operand) == &sum;
    };
    if (llvm::any_of(between->operand_values(), is_too_early)) return false;
  }
  return true;
}

bool fuse_with_its_load(llvm::AtomicCmpXchgInst& swap) {
  auto* load = llvm::dyn_cast<llvm::LoadInst>(without_casts(swap.getCompareOperand()));
  auto* sum = llvm::dyn_cast<llvm::BinaryOperator>(without_casts(swap.getNewValOperand()));
  if (!load || !sum || load->getParent() != swap.getParent() || !sum->getType()->isFloatingPointTy() ||
      load->getPointerOperand() != swap.getPointerOperand() || llvm::isStrongerThanMonotonic(load->getOrdering()))
    return false;
  const bool adds = sum->getOpcode() == llvm::Instruction::FAdd;
  const unsigned side = adds && without_casts(sum->getOperand(1)) == load ? 1 : 0;
  llvm::Value* term = sum->getOperand(1 - side);
  if ((!adds && sum->getOpcode() != llvm::Instruction::FSub) || without_casts(sum->getOperand(side)) != load ||
      without_casts(term) == load || !can_load_later(*load, *sum, swap))
    return false;

  llvm::IRBuilder<> builder(&swap);
  llvm::Value* before =
      builder.CreateAtomicRMW(adds ? llvm::AtomicRMWInst::FAdd : llvm::AtomicRMWInst::FSub, swap.getPointerOperand(),
                              term, swap.getAlign(), swap.getSuccessOrdering(), swap.getSyncScopeID());
  auto* loaded = llvm::cast<llvm::Instruction>(builder.CreateBitCast(before, load->getType()));
  llvm::SmallSetVector<llvm::Instruction*, 8> derived;
  derived.insert(load);
  for (llvm::Instruction& between : llvm::make_range(load->getIterator(), swap.getIterator()))
    if (llvm::any_of(between.operand_values(),
                     [&](llvm::Value* operand) { return llvm::is_contained(derived.getArrayRef(), operand); }))
      derived.insert(&between);
  for (llvm::Instruction* user : llvm::drop_begin(derived)) user->moveBefore(swap.getIterator());
  replace_and_erase(*load, loaded);
  llvm::Value* outcome = builder.CreateInsertValue(llvm::PoisonValue::get(swap.getType()), swap.getCompareOperand(), 0);
  replace_and_erase(swap, builder.CreateInsertValue(outcome, builder.getTrue(), 1));
  return true;
}

}  // namespace

void fuse_float_sums(llvm::Function& entry) {
  std::vector<llvm::AtomicCmpXchgInst*> swaps;
  for (llvm::Instruction& instruction : llvm::instructions(entry))
    if (auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) swaps.push_back(swap);
  bool has_fused = false;
  for (llvm::AtomicCmpXchgInst* swap : swaps) has_fused |= fuse_with_its_load(*swap);
  if (has_fused) run_passes(entry, "instsimplify,simplifycfg,instcombine<no-verify-fixpoint>,simplifycfg");
}

}  // namespace heddle::compiler
