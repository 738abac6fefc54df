// Each work-item becomes a coroutine that stops wherever it needs others. A group runs in rounds: in each, the
// work-items that are furthest behind in their sub-group go on to their next stop. Stops are ranked in an order in
// which loops are contiguous, and the end of a loop's turn is a stop too. So work-items that part at a branch or leave
// a loop early wait for the rest, as a warp's would.
#include "compiler/cpu/sub_groups.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/ir/address_space.h"
#include "compiler/kernel/launch_header.h"
#include "compiler/kernel/sub_groups.h"
#include "compiler/vectorise/schedule.h"

namespace heddle::compiler {
namespace {

using llvm::Value;

// The ranks of a work-item at a work-group barrier, which all must reach, and of one that has ended.
constexpr std::uint32_t at_barrier = ~1U;
constexpr std::uint32_t ended = ~0U;

// The words of scratch memory: what each work-item offers, the least rank in each sub-group, and the least of all.
constexpr std::uint32_t most_items = 1024;
constexpr std::uint32_t sub_group_ranks = most_items;
constexpr std::uint32_t group_rank = sub_group_ranks + most_items / warp_lanes;

bool needs_sub_group(const llvm::Instruction& instruction) {
  return llvm::any_of(primitive::of_sub_groups, [&](std::string_view name) { return is_call_of(instruction, name); });
}

// In the order of their ranks: calls of primitives, the branches that end turns of the loops round them, and the
// return.
std::vector<llvm::Instruction*> find_stops(llvm::Function& entry) {
  canonicalise(entry);
  const Schedule schedule(entry);
  std::vector<llvm::Instruction*> stops;
  llvm::SmallPtrSet<const llvm::Loop*, 8> loops_with_stops;
  for (const Schedule::Step& step : schedule.steps()) {
    const llvm::Loop* loop = schedule.loops().getLoopFor(step.block);
    if (step.ends_loop) {
      if (!loops_with_stops.contains(loop)) continue;
      stops.push_back(loop->getLoopLatch()->getTerminator());
      loops_with_stops.insert(loop->getParentLoop());
      continue;
    }
    for (llvm::Instruction& instruction : *step.block) {
      if (needs_sub_group(instruction)) loops_with_stops.insert(loop);
      if (needs_sub_group(instruction) || is_call_of(instruction, primitive::barrier) ||
          llvm::isa<llvm::ReturnInst>(instruction))
        stops.push_back(&instruction);
    }
  }
  return stops;
}

class Coroutine {
 public:
  explicit Coroutine(llvm::Function& entry) : entry_(entry), builder_(entry.getContext()) {
    llvm::BasicBlock& first = entry.getEntryBlock();
    llvm::BasicBlock* start = llvm::BasicBlock::Create(entry.getContext(), "start", &entry, &first);
    for (llvm::Instruction& variable : llvm::make_early_inc_range(first))
      if (llvm::isa<llvm::AllocaInst>(variable)) variable.moveBefore(*start, start->end());
    builder_.SetInsertPoint(start);
    for (Value** variable : {&stop_, &rank_, &source_, &received_}) {
      *variable = builder_.CreateAlloca(builder_.getInt32Ty());
      builder_.CreateStore(builder_.getInt32(0), *variable);
    }
    item_ = place_in_group(builder_).item;
    Value* local_bytes =
        load_header_field(builder_, entry.getArg(0), offsetof(LaunchHeader, local_bytes), builder_.getInt32(0));
    words_ = builder_.CreatePtrAdd(call_query(builder_, primitive::local_memory, builder_.getPtrTy(local_space)),
                                   builder_.CreateAnd(builder_.CreateAdd(local_bytes, builder_.getInt64(3)), ~3ULL));
    builder_.CreateBr(&first);
    build_round();
  }

  void stop_at(llvm::Instruction& stop, std::uint32_t number) {
    llvm::BasicBlock* before = stop.getParent();
    llvm::BasicBlock* after = before->splitBasicBlock(&stop, "resume");
    before->getTerminator()->setSuccessor(0, round_);
    builder_.SetInsertPoint(before->getTerminator());
    const bool ends = llvm::isa<llvm::ReturnInst>(stop);
    const std::uint32_t rank = ends ? ended : is_call_of(stop, primitive::barrier) ? at_barrier : number;
    builder_.CreateStore(builder_.getInt32(number), stop_);
    builder_.CreateStore(builder_.getInt32(rank), rank_);
    resume_->addCase(builder_.getInt32(number), after);
    if (stop.isTerminator()) return;
    if (!stop.getType()->isVoidTy()) {
      builder_.CreateStore(stop.getOperand(0), word(item_));
      builder_.CreateStore(stop.getOperand(1), source_);
      builder_.SetInsertPoint(&stop);
      stop.replaceAllUsesWith(load(received_));
    }
    stop.eraseFromParent();
  }

 private:
  Value* load(Value* place) { return builder_.CreateLoad(builder_.getInt32Ty(), place); }
  Value* word(Value* index) { return builder_.CreateGEP(builder_.getInt32Ty(), words_, index); }
  llvm::BasicBlock* new_block(const char* name) { return llvm::BasicBlock::Create(entry_.getContext(), name, &entry_); }

  void barrier() {
    llvm::FunctionCallee callee = entry_.getParent()->getOrInsertFunction(primitive::barrier, builder_.getVoidTy());
    llvm::cast<llvm::Function>(callee.getCallee())->setConvergent();
    builder_.CreateCall(callee);
  }

  // A work-item that has ended is never resumed: its group ends as a whole.
  void build_round() {
    builder_.SetInsertPoint(round_ = new_block("round"));
    Value* rank = load(rank_);
    Value* in_group = word(builder_.getInt32(group_rank));
    Value* in_sub_group = word(builder_.CreateAdd(builder_.CreateUDiv(item_, builder_.getInt32(warp_lanes)),
                                                  builder_.getInt32(sub_group_ranks)));
    barrier();
    for (Value* least : {in_group, in_sub_group}) builder_.CreateStore(builder_.getInt32(ended), least);
    barrier();
    for (Value* least : {in_group, in_sub_group})
      builder_.CreateStore(builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, load(least), rank), least);
    barrier();
    Value* source = builder_.CreateOr(builder_.CreateAnd(item_, ~(warp_lanes - 1)),
                                      builder_.CreateAnd(builder_.CreateFreeze(load(source_)), warp_lanes - 1));
    builder_.CreateStore(load(word(source)), received_);
    Value* least_of_all = load(in_group);
    Value* least = builder_.CreateSelect(builder_.CreateICmpULT(rank, builder_.getInt32(at_barrier)),
                                         load(in_sub_group), least_of_all);
    barrier();

    llvm::BasicBlock* done = new_block("done");
    llvm::BasicBlock* choose = new_block("choose");
    builder_.CreateCondBr(builder_.CreateICmpEQ(least_of_all, builder_.getInt32(ended)), done, choose);
    llvm::ReturnInst::Create(entry_.getContext(), done);
    builder_.SetInsertPoint(choose);
    resume_ = builder_.CreateSwitch(
        builder_.CreateSelect(builder_.CreateICmpEQ(rank, least), load(stop_), builder_.getInt32(ended)), round_);
  }

  llvm::Function& entry_;
  llvm::IRBuilder<> builder_;
  // Variables: where the work-item stands, the rank of that, the lane whose value it wants, and that value.
  Value* stop_ = nullptr;
  Value* rank_ = nullptr;
  Value* source_ = nullptr;
  Value* received_ = nullptr;
  Value* item_ = nullptr;
  Value* words_ = nullptr;
  llvm::BasicBlock* round_ = nullptr;
  llvm::SwitchInst* resume_ = nullptr;
};

// The variables are volatile: in registers, each would need a phi with an entry for every stop.
void keep_values_across_stops(llvm::Function& entry) {
  const llvm::DominatorTree dominators(entry);
  std::vector<llvm::Instruction*> kept;
  for (llvm::Instruction& value : llvm::instructions(entry))
    if (llvm::any_of(value.uses(), [&](const llvm::Use& use) { return !dominators.dominates(&value, use); }))
      kept.push_back(&value);
  for (llvm::Instruction* value : kept) llvm::DemoteRegToStack(*value, true);
}

}  // namespace

std::uint64_t emulate_sub_groups(llvm::Function& entry) {
  if (llvm::none_of(llvm::instructions(entry), needs_sub_group)) return 0;
  const std::vector<llvm::Instruction*> stops = find_stops(entry);
  Coroutine coroutine(entry);
  for (std::uint32_t number = 0; number < stops.size(); ++number) coroutine.stop_at(*stops[number], number);
  keep_values_across_stops(entry);
  return (group_rank + 2) * sizeof(std::uint32_t);  // One word is for alignment.
}

}  // namespace heddle::compiler
