#include "compiler/cpu/counters.h"

#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/IRBuilder.h>

#include "compiler/cpu/barriers.h"
#include "compiler/ir/uses.h"
#include "compiler/primitives.h"

namespace heddle::compiler {
namespace {

struct Counter {
  llvm::PHINode* phi;
  const llvm::Loop* loop;
  llvm::SmallVector<llvm::Use*> steps;  // Each addition's use of the value before it, from the latch backwards.
};

// The one operand that is not the same in the whole group, if the rest are added to it.
llvm::Use* stepped_operand(llvm::Value& value, const Divergence& in_group) {
  auto* step = llvm::dyn_cast<llvm::Instruction>(&value);
  const bool is_address = llvm::isa<llvm::GetElementPtrInst>(value);
  if (!step || (!is_address && step->getOpcode() != llvm::Instruction::Add)) return nullptr;
  const auto differs = [&](const llvm::Use& operand) { return !in_group.shape(operand).is_uniform(); };
  if (llvm::count_if(step->operands(), differs) != 1) return nullptr;
  llvm::Use* own = llvm::find_if(step->operands(), differs);
  return !is_address || own->getOperandNo() == 0 ? own : nullptr;
}

std::optional<Counter> counter_of(llvm::PHINode& phi, const llvm::Loop& loop, const Divergence& in_group) {
  const llvm::Type* type = phi.getType();
  if (!type->isPointerTy() && !type->isIntegerTy(32) && !type->isIntegerTy(64)) return std::nullopt;
  Counter counter{&phi, &loop, {}};
  for (llvm::Value* value = phi.getIncomingValueForBlock(loop.getLoopLatch()); value != &phi;) {
    llvm::Use* before = stepped_operand(*value, in_group);
    if (!before || !loop.contains(llvm::cast<llvm::Instruction>(value))) return std::nullopt;
    value = counter.steps.emplace_back(before)->get();
  }
  return counter.steps.empty() ? std::nullopt : std::optional(counter);
}

// The offset has 64 bits, so it is exact wherever a narrow counter does not overflow.
void share(const Counter& counter) {
  llvm::PHINode& phi = *counter.phi;
  llvm::Value* first = phi.getIncomingValueForBlock(counter.loop->getLoopPreheader());
  const bool is_exact = phi.getType()->isIntegerTy(32) && llvm::all_of(counter.steps, [](const llvm::Use* before) {
                          return llvm::cast<llvm::Instruction>(before->getUser())->hasNoSignedWrap();
                        });
  llvm::IRBuilder<> builder(&phi);
  const auto value_at = [&](llvm::Value* offset) {
    if (phi.getType()->isPointerTy()) return builder.CreatePtrAdd(first, offset);
    if (!is_exact) return builder.CreateAdd(first, builder.CreateTrunc(offset, phi.getType()));
    return builder.CreateTrunc(builder.CreateNSWAdd(builder.CreateSExt(first, offset->getType()), offset),
                               phi.getType(), "", /*IsNUW=*/false, /*IsNSW=*/true);
  };
  llvm::PHINode* offsets = builder.CreatePHI(builder.getInt64Ty(), 2, phi.getName());
  llvm::Value* offset = offsets;
  for (llvm::Use* before : llvm::reverse(counter.steps)) {
    auto& step = *llvm::cast<llvm::Instruction>(before->getUser());
    builder.SetInsertPoint(&step);
    offset = builder.CreateAdd(
        offset, phi.getType()->isPointerTy()
                    ? llvm::emitGEPOffset(&builder, phi.getDataLayout(), &step, /*NoAssumptions=*/true)
                    : builder.CreateSExt(step.getOperand(1 - before->getOperandNo()), builder.getInt64Ty()));
    replace_and_erase(step, value_at(offset));
  }
  offsets->addIncoming(builder.getInt64(0), counter.loop->getLoopPreheader());
  offsets->addIncoming(offset, counter.loop->getLoopLatch());
  builder.SetInsertPoint(phi.getParent()->getFirstNonPHIIt());
  replace_and_erase(phi, value_at(offsets));
}

}  // namespace

void share_counters(llvm::Function& work_item) {
  const std::vector<llvm::CallInst*> barriers = calls_in(work_item, primitive::barrier);
  if (barriers.empty() || llvm::LoopInfo(llvm::DominatorTree(work_item)).empty()) return;
  const Divergence in_group = group_divergence(work_item, Loads::may_differ);
  std::vector<Counter> counters;
  for (const llvm::Loop* loop : in_group.schedule().loops().getLoopsInPreorder()) {
    if (llvm::none_of(barriers, [&](const llvm::CallInst* barrier) { return loop->contains(barrier); })) continue;
    for (llvm::PHINode& phi : loop->getHeader()->phis())
      if (std::optional<Counter> counter = counter_of(phi, *loop, in_group)) counters.push_back(std::move(*counter));
  }
  llvm::for_each(counters, share);
}

}  // namespace heddle::compiler
