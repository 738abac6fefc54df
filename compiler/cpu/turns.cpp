#include "compiler/cpu/turns.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/ir/uses.h"
#include "compiler/kernel/sub_groups.h"
#include "compiler/primitives.h"
#include "compiler/vectorise/schedule.h"
#include "compiler/vectorise/waiting.h"

namespace heddle::compiler {
namespace {

using llvm::BasicBlock;
using Stretch =
    llvm::SetVector<BasicBlock*>;  // It begins at the end of its first block, and is left only from its last.

bool needs_others(const llvm::Instruction& instruction) {
  return joins_sub_group(instruction) || is_call_of(instruction, primitive::barrier) ||
         llvm::isa<llvm::ReturnInst>(instruction);
}

// Afterwards, what needs other work-items begins a block, and so does each choice of a way.
void split_blocks(llvm::Function& entry) {
  std::vector<llvm::Instruction*> starts;
  for (llvm::Instruction& instruction : llvm::instructions(entry))
    if (needs_others(instruction) || (instruction.isTerminator() && instruction.getNumSuccessors() > 1))
      starts.push_back(&instruction);
  for (llvm::Instruction* start : starts) start->getParent()->splitBasicBlock(start);
}

// The longest that begins there; empty if there is none.
Stretch stretch_from(BasicBlock* first, const llvm::DominatorTree& dominators, const llvm::PostDominatorTree& joins,
                     const llvm::LoopInfo& loops) {
  Stretch blocks;
  std::size_t longest = 0;
  const llvm::Loop* around = loops.getLoopFor(first);
  for (BasicBlock *from = first, *last = nullptr; (last = joins.getNode(from)->getIDom()->getBlock()); from = last) {
    std::size_t i = blocks.size() - (from == first ? 0 : 1);
    for (blocks.insert(from); i < blocks.size(); ++i)
      for (BasicBlock* next : llvm::successors(blocks[i]))
        if (next != last) blocks.insert(next);
    blocks.insert(last);
    const auto is_barred = [&](const BasicBlock* block) {
      return (block != first && needs_others(block->front())) || !dominators.dominates(first, block) ||
             (around && !around->contains(block));
    };
    if (llvm::any_of(llvm::drop_begin(blocks, longest), is_barred)) break;
    if (blocks.back() == last && last->getSingleSuccessor() && loops.getLoopFor(last) == around)
      longest = blocks.size();
  }
  return {blocks.begin(), blocks.begin() + static_cast<std::ptrdiff_t>(longest)};
}

void run_in_turns(const Stretch& stretch, std::uint32_t size) {
  BasicBlock* before = stretch.front();
  BasicBlock* first = before->splitBasicBlock(before->getTerminator());
  BasicBlock* after = stretch.back()->splitBasicBlock(stretch.back()->getTerminator());
  std::vector<llvm::Instruction*> results;
  const auto is_outside = [&](llvm::User* user) {
    return !stretch.contains(llvm::cast<llvm::Instruction>(user)->getParent());
  };
  for (BasicBlock* block : llvm::drop_begin(stretch))
    for (llvm::Instruction& value : *block)
      if (llvm::any_of(value.users(), is_outside)) results.push_back(&value);
  for (llvm::Instruction* result : results) llvm::DemoteRegToStack(*result);

  llvm::IRBuilder<> builder(BasicBlock::Create(before->getContext(), "turn", before->getParent(), first));
  BasicBlock* next = BasicBlock::Create(before->getContext(), "next_turn", before->getParent(), after);
  before->getTerminator()->setSuccessor(0, builder.GetInsertBlock());
  stretch.back()->getTerminator()->setSuccessor(0, next);
  llvm::PHINode* turn = builder.CreatePHI(builder.getInt32Ty(), 2);
  llvm::Value* lane = builder.CreateAnd(place_in_group(builder).item, size - 1);
  builder.CreateCondBr(builder.CreateICmpEQ(lane, turn), first, next);
  builder.SetInsertPoint(next);
  meet_in_sub_group(builder);  // Or the optimiser could see that each lane has one turn, and drop the loop.
  llvm::Value* following = builder.CreateAdd(turn, builder.getInt32(1));
  builder.CreateCondBr(builder.CreateICmpULT(following, builder.getInt32(size)), turn->getParent(), after);
  turn->addIncoming(builder.getInt32(0), before);
  turn->addIncoming(following, next);
}

}  // namespace

void take_turns_at_locks(llvm::Function& entry, std::uint32_t sub_group_size) {
  if (spinning_loops(entry, llvm::LoopInfo(llvm::DominatorTree(entry))).empty()) return;
  canonicalise(entry);
  split_blocks(entry);
  const llvm::DominatorTree dominators(entry);
  const llvm::PostDominatorTree joins(entry);
  const llvm::LoopInfo loops(dominators);
  std::vector<Stretch> stretches;
  for (const llvm::Loop* loop : spinning_loops(entry, loops)) {
    if (llvm::any_of(stretches, [&](const Stretch& earlier) { return earlier.contains(loop->getHeader()); })) continue;
    Stretch stretch = stretch_from(loop->getLoopPreheader(), dominators, joins, loops);
    std::erase_if(stretches, [&](const Stretch& inner) { return stretch.contains(inner.front()); });
    if (!stretch.empty()) stretches.push_back(std::move(stretch));
  }
  for (const Stretch& stretch : stretches) run_in_turns(stretch, sub_group_size);
}

}  // namespace heddle::compiler
