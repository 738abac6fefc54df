#include "compiler/vectorise/waiting.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <llvm/Analysis/PostDominators.h>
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

}  // namespace

bool may_wait_for_other_items(const llvm::Function& work_item, const llvm::LoopInfo& loops) {
  for (const llvm::Function& function : *work_item.getParent())
    if (&function != &work_item && llvm::any_of(llvm::instructions(function), may_take_a_lock)) return true;
  return llvm::any_of(llvm::instructions(work_item), [&](const llvm::Instruction& instruction) {
    const llvm::Loop* loop = loops.getLoopFor(instruction.getParent());
    return loop && (may_take_a_lock(instruction) ||
                    ((instruction.isAtomic() || instruction.isVolatile()) && decides_an_exit(instruction, *loop)));
  });
}

}  // namespace heddle::compiler
