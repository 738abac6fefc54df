#include "compiler/cpu/barriers.h"

#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/cpu/work_item.h"
#include "compiler/ir/address_space.h"
#include "compiler/ir/uses.h"
#include "compiler/kernel/sub_groups.h"
#include "compiler/primitives.h"
#include "compiler/vectorise/waiting.h"

namespace heddle::compiler {
namespace {

// A region holds a copy of all that it can reach, so a run of barriers that may each be skipped would make quadratic
// code. A block that more regions than this would share gets a barrier of its own, if the whole group comes to it.
constexpr unsigned most_copies = 3;

bool reads_what_cannot_change(const llvm::Instruction& instruction) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  return load && (load->getPointerAddressSpace() == constant_space ||
                  llvm::getUnderlyingObject(load->getPointerOperand()) == load->getFunction()->getArg(block_parameter));
}

void limit_copies(llvm::Function& work_item, ResumePoints& resume_points) {
  std::vector<llvm::BasicBlock*> whole_group;
  const Divergence group = group_divergence(work_item, Loads::agree);
  for (const Schedule::Step& step : group.schedule().steps())
    if (!step.ends_loop && step.lanes_of->isEntryBlock() && step.block->hasNPredecessorsOrMore(2) &&
        !llvm::succ_empty(step.block))
      whole_group.push_back(step.block);

  for (llvm::BasicBlock* block : whole_group) {
    unsigned copies = 0;
    llvm::SetVector<llvm::BasicBlock*> before;
    before.insert(block);
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (before[i]->isEntryBlock() || resume_points.contains(before[i]))
        ++copies;
      else
        before.insert_range(llvm::predecessors(before[i]));
    }
    if (copies > most_copies) resume_points[block->splitBasicBlock(block->getFirstNonPHIIt(), "resume")];
  }
}

void find_live_values(llvm::Function& work_item, ResumePoints& resume_points) {
  for (llvm::Instruction& value : llvm::instructions(work_item)) {
    llvm::SmallSetVector<llvm::BasicBlock*, 8> live_into;
    const auto live_in = [&](llvm::BasicBlock* block) {
      if (block != value.getParent()) live_into.insert(block);
    };
    for (const llvm::Use& use : value.uses()) {
      const auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser());
      live_in(phi ? phi->getIncomingBlock(use) : llvm::cast<llvm::Instruction>(use.getUser())->getParent());
    }
    for (std::size_t i = 0; i < live_into.size(); ++i) {
      if (auto* point = resume_points.find(live_into[i]); point != resume_points.end()) point->second.push_back(&value);
      llvm::for_each(llvm::predecessors(live_into[i]), live_in);
    }
  }
}

}  // namespace

ResumePoints cut_at_barriers(llvm::Function& work_item) {
  ResumePoints resume_points;
  for (llvm::CallInst* barrier : calls_in(work_item, primitive::barrier)) {
    resume_points[barrier->getParent()->splitBasicBlock(barrier, "resume")];
    barrier->eraseFromParent();
  }
  if (resume_points.size() >= most_copies) limit_copies(work_item, resume_points);
  if (!resume_points.empty()) find_live_values(work_item, resume_points);
  return resume_points;
}

llvm::SetVector<llvm::BasicBlock*> region_from(llvm::BasicBlock& start, const ResumePoints& resume_points) {
  llvm::SetVector<llvm::BasicBlock*> blocks;
  blocks.insert(&start);
  for (std::size_t i = 0; i < blocks.size(); ++i)
    for (llvm::BasicBlock* successor : llvm::successors(blocks[i]))
      if (!resume_points.contains(successor)) blocks.insert(successor);
  return blocks;
}

Divergence group_divergence(llvm::Function& work_item, Loads loads) {
  std::vector<const llvm::Value*> own = {work_item.getArg(frame_parameter)};
  for (unsigned dimension = 0; dimension < 3; ++dimension)
    own.insert(own.end(),
               {work_item.getArg(local_id_parameters + dimension), work_item.getArg(global_id_parameters + dimension)});
  for (const llvm::Instruction& instruction : llvm::instructions(work_item))
    if (joins_sub_group(instruction)) own.push_back(&instruction);
  if (loads == Loads::may_differ || may_wait_for_other_items(work_item, llvm::LoopInfo(llvm::DominatorTree(work_item))))
    for (const llvm::Instruction& instruction : llvm::instructions(work_item))
      if (instruction.mayReadFromMemory() && !reads_what_cannot_change(instruction)) own.push_back(&instruction);
  return Divergence(work_item, own);
}

}  // namespace heddle::compiler
