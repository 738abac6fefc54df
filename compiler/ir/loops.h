// What LLVM can tell of a function's loops, outside a pass manager, and what we guess of them.
#pragma once

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ProfDataUtils.h>

#include <algorithm>
#include <cmath>

namespace heddle::compiler {

struct LoopAnalyses {
  explicit LoopAnalyses(llvm::Function& function)
      : dominators(function),
        loops(dominators),
        known_libraries(function.getParent()->getTargetTriple()),
        libraries(known_libraries),
        assumptions(function),
        evolution(function, libraries, assumptions, dominators, loops) {}

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::TargetLibraryInfoImpl known_libraries;
  llvm::TargetLibraryInfo libraries;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
};

// How often the block is taken to run in one call of its function, for cost models.
inline double assumed_runs(const llvm::BasicBlock& block, const llvm::LoopInfo& loops) {
  constexpr double trip_count = 8;
  constexpr unsigned deepest = 4;
  return std::pow(trip_count, std::min(loops.getLoopDepth(&block), deepest));
}

// Whether it is on the unlikely side of a branch, as behind __builtin_expect.
inline bool is_rarely_run(const llvm::BasicBlock& block) {
  constexpr std::uint64_t odds = 1000;
  const llvm::BasicBlock* before = block.getSinglePredecessor();
  std::uint64_t taken = 0;
  std::uint64_t other = 0;
  if (!before || !llvm::extractBranchWeights(*before->getTerminator(), taken, other)) return false;
  if (before->getTerminator()->getSuccessor(0) != &block) std::swap(taken, other);
  return taken * odds < other;
}

}  // namespace heddle::compiler
