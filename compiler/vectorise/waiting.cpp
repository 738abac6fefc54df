#include "compiler/vectorise/waiting.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <llvm/Analysis/PostDominators.h>
#include "compiler/check/monitor.h"
#include "compiler/vectorise/shape.h"

namespace heddle::compiler {
namespace {

bool may_take_a_lock(const llvm::Instruction& instruction) {
  const auto* exchange = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction);
  if (llvm::isa<llvm::AtomicCmpXchgInst, llvm::LoadInst>(instruction)) return acts_once_per_lane(instruction);
  return exchange && exchange->getOperation() == llvm::AtomicRMWInst::Xchg && !exchange->use_empty();
}

// Of any loop around it, by its value or through the phis after a branch that it decides.
bool decides_an_exit(const llvm::Instruction& source, const llvm::Loop& innermost) {
  const llvm::Loop& outermost = *innermost.getOutermostLoop();
  std::optional<llvm::PostDominatorTree> joins;
  llvm::SmallSetVector<const llvm::Instruction*, 16> derived;
  derived.insert(&source);
  for (std::size_t i = 0; i < derived.size(); ++i) {
    for (const llvm::User* user : derived[i]->users())
      if (outermost.contains(llvm::cast<llvm::Instruction>(user))) derived.insert(llvm::cast<llvm::Instruction>(user));
    if (!derived[i]->isTerminator()) continue;
    const llvm::BasicBlock* block = derived[i]->getParent();
    for (const llvm::Loop* loop = &innermost; loop; loop = loop->getParentLoop())
      if (loop->contains(block) && loop->isLoopExiting(block)) return true;
    if (!joins) joins.emplace(*const_cast<llvm::Function*>(block->getParent()));
    if (const llvm::BasicBlock* join = joins->getNode(block)->getIDom()->getBlock(); join && outermost.contains(join))
      derived.insert_range(llvm::make_pointer_range(join->phis()));
  }
  return false;
}

bool changes_by_turn(const llvm::Value* value, const llvm::Loop& loop) {
  llvm::SmallSetVector<const llvm::Value*, 16> sources;
  sources.insert(value);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto* source = llvm::dyn_cast<llvm::Instruction>(sources[i]);
    if (!source || !loop.contains(source)) continue;
    if (llvm::isa<llvm::PHINode>(source) && source->getParent() == loop.getHeader()) return true;
    sources.insert_range(source->operand_values());
  }
  return false;
}

// A check of an access adds its result, which is 0, to the pointer.
const llvm::Value* unchecked(const llvm::Value* pointer) {
  const auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(pointer);
  const auto* call = step ? llvm::dyn_cast<llvm::CallInst>(step->getOperand(step->getNumOperands() - 1)) : nullptr;
  return call && checking::monitor_address(call->getCalledOperand()->getName()) ? step->getPointerOperand() : pointer;
}

bool polls(const llvm::Instruction& access, const llvm::Loop& loop) {
  if (llvm::isa<llvm::AtomicCmpXchgInst>(access)) return loop.isLoopInvariant(access.getOperand(1));
  if (const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&access)) {
    const auto* operand = llvm::dyn_cast<llvm::Constant>(update->getValOperand());
    return update->getOperation() == llvm::AtomicRMWInst::Xchg || (operand && operand->isNullValue());
  }
  if (!llvm::isa<llvm::LoadInst>(access) || !(access.isVolatile() || access.isAtomic())) return false;
  const auto writes_there = [&](const llvm::Instruction& other) {
    const bool is_store = llvm::isa<llvm::StoreInst>(other);
    return (is_store || llvm::isa<llvm::AtomicCmpXchgInst>(other)) &&
           unchecked(other.getOperand(is_store ? 1 : 0)) == unchecked(access.getOperand(0));
  };
  return llvm::none_of(loop.blocks(),
                       [&](const llvm::BasicBlock* block) { return llvm::any_of(*block, writes_there); });
}

}  // namespace

bool may_wait_for_other_items(const llvm::Function& work_item, const llvm::LoopInfo& loops) {
  for (const llvm::Function& function : *work_item.getParent())
    if (&function != &work_item && !function.hasFnAttribute(lock_free_attribute) &&
        llvm::any_of(llvm::instructions(function), may_take_a_lock))
      return true;
  return llvm::any_of(llvm::instructions(work_item), [&](const llvm::Instruction& instruction) {
    const llvm::Loop* loop = loops.getLoopFor(instruction.getParent());
    return loop && (may_take_a_lock(instruction) ||
                    ((instruction.isAtomic() || instruction.isVolatile()) && decides_an_exit(instruction, *loop)));
  });
}

llvm::SmallSetVector<const llvm::Loop*, 4> spinning_loops(llvm::Function& work_item, const llvm::LoopInfo& loops) {
  llvm::SmallSetVector<const llvm::Loop*, 4> spinning;
  for (const llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&work_item)) {
    const llvm::Loop* loop = loops.getLoopFor(block);
    if (!loop) continue;
    for (const llvm::Instruction& access : *block)
      if ((access.isAtomic() || access.isVolatile()) && !llvm::isa<llvm::FenceInst, llvm::StoreInst>(access) &&
          decides_an_exit(access, *loop) && polls(access, *loop) && !changes_by_turn(access.getOperand(0), *loop))
        spinning.insert(loop);
  }
  return spinning;
}

}  // namespace heddle::compiler
