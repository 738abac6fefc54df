// A warp instruction must name the lanes that take part, and a GPU does not promise that lanes which have parted meet
// again unless they are named. For a shuffle that only some lanes reach, they are found by a vote at each branch on the
// way there.
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/ir/passes.h"
#include "compiler/kernel/sub_groups.h"
#include "compiler/ptx/passes.h"
#include "compiler/vectorise/schedule.h"

namespace heddle::compiler::ptx {
namespace {

using llvm::BasicBlock;
using llvm::Value;

// A block's last warp may be short.
Value* lanes_of_warp(llvm::Function& entry) {
  llvm::IRBuilder<> builder(&*entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  const auto [item, items] = place_in_group(builder);
  Value* missing = builder.CreateAnd(builder.CreateNeg(items), warp_lanes - 1);
  Value* is_whole = builder.CreateICmpULT(builder.CreateOr(item, warp_lanes - 1), items);
  Value* all = builder.getInt32(~0U);
  return builder.CreateSelect(is_whole, all, builder.CreateLShr(all, missing));
}

// Needs structured control flow, in which a branch either skips some code or ends a loop's turn.
class ActiveLanes {
 public:
  ActiveLanes(llvm::Function& entry, Value* warp)
      : dominators_(entry), post_dominators_(entry), loops_(dominators_), known_{{&entry.getEntryBlock(), warp}} {}

  // The lanes that run the block together. Null if the flow that leads to it is not structured.
  Value* in(BasicBlock* block) {
    if (const auto found = known_.find(block); found != known_.end()) return found->second;
    Value* lanes = find(block);
    return known_[block] = lanes;
  }

 private:
  Value* find(BasicBlock* block) {
    const llvm::Loop* loop = loops_.getLoopFor(block);
    if (loop && loop->getHeader() == block) return in_turn_of(*loop);
    BasicBlock* dominator = dominators_[block]->getIDom()->getBlock();
    if (const llvm::Loop* left = loops_.getLoopFor(dominator); left != loop)
      return left && left->getParentLoop() == loop && left->getExitBlock() == block ? in(left->getLoopPreheader())
                                                                                    : nullptr;
    if (post_dominators_.dominates(block, dominator)) return in(dominator);
    return block->getSinglePredecessor() ? on_edge(dominator, block) : nullptr;
  }

  Value* in_turn_of(const llvm::Loop& loop) {
    BasicBlock* header = loop.getHeader();
    Value* entering = in(loop.getLoopPreheader());
    if (!entering || loop.getExitingBlock() != loop.getLoopLatch()) return nullptr;
    llvm::PHINode* lanes = llvm::PHINode::Create(entering->getType(), 2, "lanes", header->begin());
    known_[header] = lanes;
    Value* staying = on_edge(loop.getLoopLatch(), header);
    lanes->addIncoming(entering, loop.getLoopPreheader());
    lanes->addIncoming(staying ? staying : entering, loop.getLoopLatch());
    return staying ? lanes : nullptr;
  }

  Value* on_edge(BasicBlock* from, const BasicBlock* to) {
    Value* lanes = in(from);
    if (!lanes) return nullptr;
    auto* branch = llvm::cast<llvm::BranchInst>(from->getTerminator());
    llvm::IRBuilder<> builder(branch);
    Value* takes_it =
        branch->getSuccessor(0) == to ? branch->getCondition() : builder.CreateNot(branch->getCondition());
    return builder.CreateIntrinsic(llvm::Intrinsic::nvvm_vote_ballot_sync, {lanes, takes_it});
  }

  llvm::DominatorTree dominators_;
  llvm::PostDominatorTree post_dominators_;
  llvm::LoopInfo loops_;
  llvm::DenseMap<const BasicBlock*, Value*> known_;
};

void lower_exchange(llvm::CallInst& call, Value* lanes) {
  llvm::IRBuilder<> builder(&call);
  replace_and_erase(call, builder.CreateIntrinsic(llvm::Intrinsic::nvvm_shfl_sync_idx_i32,
                                                  {lanes, builder.CreateFreeze(call.getArgOperand(0)),
                                                   call.getArgOperand(1), builder.getInt32(warp_lanes - 1)}));
}

}  // namespace

void lower_warp_primitives(llvm::Function& entry) {
  if (!calls_in(entry, primitive::shuffle).empty()) {
    canonicalise(entry);
    run_passes(entry, "unify-loop-exits,lower-switch,structurizecfg,loop-simplify");
  }
  Value* warp = lanes_of_warp(entry);
  ActiveLanes active(entry, warp);
  for (llvm::CallInst* call : calls_in(entry, primitive::shuffle))
    if (Value* lanes = active.in(call->getParent())) lower_exchange(*call, lanes);
  for (llvm::CallInst* call : calls_in(entry, primitive::exchange)) lower_exchange(*call, warp);
  for (llvm::CallInst* call : calls_in(entry, primitive::ballot))
    replace_and_erase(*call, llvm::IRBuilder<>(call).CreateIntrinsic(llvm::Intrinsic::nvvm_vote_ballot_sync,
                                                                     {warp, call->getArgOperand(0)}));
  for (llvm::CallInst* call : calls_in(entry, primitive::sub_group_barrier))
    replace_and_erase(*call, llvm::IRBuilder<>(call).CreateIntrinsic(llvm::Intrinsic::nvvm_bar_warp_sync, {warp}));
}

}  // namespace heddle::compiler::ptx
