// A warp instruction must name the lanes that take part, and a GPU does not promise that lanes which have parted meet
// again unless they are named. For a call that only some lanes reach, they are found by a vote at each branch on the
// way there.
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/ir/passes.h"
#include "compiler/ir/uses.h"
#include "compiler/kernel/sub_groups.h"
#include "compiler/kernel_info.h"
#include "compiler/primitives.h"
#include "compiler/ptx/passes.h"
#include "compiler/vectorise/schedule.h"

namespace heddle::compiler::ptx {
namespace {

using llvm::BasicBlock;
using llvm::Value;

// A sub-group is a warp, or an aligned segment of one. A block's last warp may be short.
struct Segment {
  std::uint32_t size;
  Value* first_lane;
  Value* lanes;
};

Segment own_segment(llvm::Function& entry, std::uint32_t size) {
  llvm::IRBuilder<> builder(&*entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  const auto [item, items] = place_in_group(builder);
  Value* missing = builder.CreateAnd(builder.CreateNeg(items), size - 1);
  Value* is_whole = builder.CreateICmpULT(builder.CreateOr(item, size - 1), items);
  Value* all = builder.getInt32(~0U >> (warp_lanes - size));
  Value* first = builder.CreateAnd(item, warp_lanes - size);
  return {size, first, builder.CreateShl(builder.CreateSelect(is_whole, all, builder.CreateLShr(all, missing)), first)};
}

// Needs structured control flow, in which a branch either skips some code or ends a loop's turn.
class ActiveLanes {
 public:
  // If it `orders_memory`, lanes that are about to part see what all of them have stored.
  ActiveLanes(llvm::Function& entry, Value* sub_group, bool orders_memory)
      : dominators_(entry),
        post_dominators_(entry),
        loops_(dominators_),
        known_{{&entry.getEntryBlock(), sub_group}},
        orders_memory_(orders_memory) {}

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
    if (orders_memory_) builder.CreateIntrinsic(llvm::Intrinsic::nvvm_bar_warp_sync, {lanes});
    Value* takes_it =
        branch->getSuccessor(0) == to ? branch->getCondition() : builder.CreateNot(branch->getCondition());
    return builder.CreateIntrinsic(llvm::Intrinsic::nvvm_vote_ballot_sync, {lanes, takes_it});
  }

  llvm::DominatorTree dominators_;
  llvm::PostDominatorTree post_dominators_;
  llvm::LoopInfo loops_;
  llvm::DenseMap<const BasicBlock*, Value*> known_;
  bool orders_memory_;
};

Value* shuffle_in(llvm::IRBuilder<>& builder, const Segment& segment, Value* lanes, Value* value, Value* source) {
  if (value->getType()->isIntegerTy(64)) {
    const auto half = [&](unsigned shift) {
      Value* word = builder.CreateTrunc(builder.CreateLShr(value, shift), builder.getInt32Ty());
      return builder.CreateShl(builder.CreateZExt(shuffle_in(builder, segment, lanes, word, source), value->getType()),
                               shift);
    };
    Value* low = half(0);
    return builder.CreateOr(low, half(32));
  }
  const std::uint32_t segment_mask_and_clamp = (warp_lanes - segment.size) << 8 | (warp_lanes - 1);
  return builder.CreateIntrinsic(llvm::Intrinsic::nvvm_shfl_sync_idx_i32, {lanes, builder.CreateFreeze(value), source,
                                                                           builder.getInt32(segment_mask_and_clamp)});
}

Value* warp_instruction(llvm::CallInst& call, const Segment& segment, Value* lanes) {
  llvm::IRBuilder<> builder(&call);
  if (is_call_of(call, primitive::sub_group_barrier))
    return builder.CreateIntrinsic(llvm::Intrinsic::nvvm_bar_warp_sync, {lanes});
  if (!is_call_of(call, primitive::ballot))
    return shuffle_in(builder, segment, lanes, call.getArgOperand(0), call.getArgOperand(1));
  return builder.CreateLShr(
      builder.CreateIntrinsic(llvm::Intrinsic::nvvm_vote_ballot_sync, {lanes, call.getArgOperand(0)}),
      segment.first_lane);
}

std::vector<llvm::CallInst*> sub_group_calls(llvm::Function& entry) {
  std::vector<llvm::CallInst*> calls;
  for (const std::string_view name : primitive::of_sub_groups) llvm::append_range(calls, calls_in(entry, name));
  return calls;
}

}  // namespace

void lower_warp_primitives(llvm::Function& entry, std::uint32_t sub_group_size) {
  compute_sub_group_ids(entry, sub_group_size);
  const auto is_by_some = [](const llvm::CallInst* call) { return !is_made_by_all(*call); };
  if (llvm::any_of(sub_group_calls(entry), is_by_some)) {
    canonicalise(entry);
    run_passes(entry, "unify-loop-exits,lower-switch,structurizecfg,loop-simplify");
  }
  const Segment segment = own_segment(entry, sub_group_size);
  ActiveLanes active(entry, segment.lanes, llvm::any_of(calls_in(entry, primitive::sub_group_barrier), is_by_some));
  for (llvm::CallInst* call : sub_group_calls(entry))
    if (Value* lanes = is_by_some(call) ? active.in(call->getParent()) : segment.lanes)
      replace_and_erase(*call, warp_instruction(*call, segment, lanes));
}

}  // namespace heddle::compiler::ptx
