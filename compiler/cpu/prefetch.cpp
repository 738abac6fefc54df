#include "compiler/cpu/prefetch.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/loops.h"

namespace heddle::compiler {
namespace {

constexpr std::uint64_t line_bytes = 64;
constexpr std::uint64_t least_step = 4096;  // The processor's prefetchers stay within a page.
constexpr std::uint64_t turns_ahead = 4;    // More would evict each other, when the step is a power of two.
constexpr std::size_t most_in_a_loop = 16;

}  // namespace

void prefetch_long_steps(llvm::Function& function) {
  LoopAnalyses analyses(function);
  const llvm::LoopInfo& loops = analyses.loops;
  llvm::ScalarEvolution& evolution = analyses.evolution;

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
        // That indices do not wrap. A wrong prefetch is harmless.
        llvm::SmallVector<const llvm::SCEVPredicate*> assumed;
        const llvm::SCEVAddRecExpr* steps =
            evolution.convertSCEVToAddRecWithPredicates(evolution.getSCEV(address), loop, assumed);
        if (!steps || steps->getLoop() != loop || address->getType()->getPointerAddressSpace() != global_space)
          continue;
        const auto* step = llvm::dyn_cast<llvm::SCEVConstant>(steps->getStepRecurrence(evolution));
        if (!step || step->getAPInt().abs().ult(least_step)) continue;

        llvm::IRBuilder<> builder(&load);
        const std::uint64_t bytes = function.getDataLayout().getTypeStoreSize(load.getType());
        for (std::uint64_t offset = 0; offset < bytes && count < most_in_a_loop; offset += line_bytes, ++count)
          builder.CreateIntrinsic(
              llvm::Intrinsic::prefetch, {address->getType()},
              {builder.CreatePtrAdd(address, builder.getInt(step->getAPInt() * turns_ahead + offset)),
               /*read*/ builder.getInt32(0), /*keep in every cache*/ builder.getInt32(3),
               /*data*/ builder.getInt32(1)});
      }
    }
  }
}

}  // namespace heddle::compiler
