#include "compiler/cpu/prefetch.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/loops.h"

namespace heddle::compiler {
namespace {

constexpr std::uint64_t line_bytes = 64;
constexpr std::uint64_t least_step = 2048;  // The processor's prefetchers stay within a page.
constexpr std::uint64_t turns_ahead = 4;    // More would evict each other, when the step is a power of two.
constexpr std::uint64_t least_bytes_ahead = 4096;
constexpr std::size_t most_in_a_loop = 16;

}  // namespace

void prefetch_long_steps(llvm::Function& function) {
  LoopAnalyses analyses(function);
  const llvm::LoopInfo& loops = analyses.loops;
  llvm::ScalarEvolution& evolution = analyses.evolution;
  llvm::SCEVExpander expander(evolution, "ahead");

  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    std::size_t count = 0;
    for (llvm::BasicBlock* block : loop->blocks()) {
      if (loops.getLoopFor(block) != loop) continue;
      for (llvm::Instruction& load : *block) {
        const auto* masked = llvm::dyn_cast<llvm::IntrinsicInst>(&load);
        if (!load.getType()->isVectorTy() ||
            !(llvm::isa<llvm::LoadInst>(load) || (masked && masked->getIntrinsicID() == llvm::Intrinsic::masked_load)))
          continue;
        llvm::Value* address = load.getOperand(0);
        if (address->getType()->getPointerAddressSpace() != global_space) continue;
        // That indices do not wrap. A wrong prefetch is harmless.
        llvm::SmallVector<const llvm::SCEVPredicate*> assumed;
        const llvm::SCEVAddRecExpr* steps =
            evolution.convertSCEVToAddRecWithPredicates(evolution.getSCEV(address), loop, assumed);
        if (!steps || steps->getLoop() != loop) continue;
        const std::uint64_t bytes = function.getDataLayout().getTypeStoreSize(load.getType());
        const llvm::SCEV* step = steps->getStepRecurrence(evolution);
        const auto* known = llvm::dyn_cast<llvm::SCEVConstant>(step);
        // A step that is given at the launch is mostly the length of a row, or of the range.
        if (known ? known->getAPInt().abs().ult(least_step) && known->getAPInt().abs().ult(bytes + line_bytes)
                  : !loop->getLoopPreheader() ||
                        !expander.isSafeToExpandAt(step, loop->getLoopPreheader()->getTerminator()))
          continue;
        llvm::Value* ahead =
            known ? llvm::ConstantInt::get(
                        step->getType(),
                        known->getAPInt() *
                            std::max(turns_ahead, least_bytes_ahead / known->getAPInt().abs().getZExtValue()))
                  : expander.expandCodeFor(
                        evolution.getMulExpr(step, evolution.getConstant(step->getType(), turns_ahead)), nullptr,
                        loop->getLoopPreheader()->getTerminator());

        llvm::IRBuilder<> builder(&load);
        for (std::uint64_t offset = 0; offset < bytes && count < most_in_a_loop; offset += line_bytes, ++count)
          builder.CreateIntrinsic(llvm::Intrinsic::prefetch, {address->getType()},
                                  {builder.CreatePtrAdd(address, builder.CreateAdd(ahead, builder.getInt64(offset))),
                                   /*read*/ builder.getInt32(0), /*into the second level*/ builder.getInt32(2),
                                   /*data*/ builder.getInt32(1)});
      }
    }
  }
}

}  // namespace heddle::compiler
