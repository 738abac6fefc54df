#include "compiler/vectorise/row_walks.h"

#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/loops.h"
#include "compiler/ir/passes.h"
#include "compiler/vectorise/divergence.h"
#include "compiler/vectorise/memory.h"

namespace heddle::compiler {
namespace {

constexpr unsigned joined_bytes = 16;  // Wider loads take more shuffles for each element.
constexpr unsigned most_unrolled_instructions = 320;

struct Walk {
  llvm::LoadInst* load;
  const llvm::SCEVAddRecExpr* address;
  unsigned step;
};

// None if anything in the loop keeps its loads from being joined.
std::vector<Walk> walks_in(const llvm::Loop& loop, const Divergence& divergence, llvm::ScalarEvolution& evolution) {
  std::vector<Walk> walks;
  for (llvm::Instruction& instruction : *loop.getHeader()) {
    if (llvm::isAssumeLikeIntrinsic(&instruction)) continue;
    const llvm::Value* written = llvm::getLoadStorePointerOperand(&instruction);
    const bool is_private = written && llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(written));
    if (instruction.mayHaveSideEffects() && !is_private) return {};
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (!load || is_private) continue;
    const Shape shape = divergence.shape(load->getPointerOperand());
    const auto* address = llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(load->getPointerOperand()));
    if (shape.is_uniform() || is_block_access(*load, shape) || !address || address->getLoop() != &loop) continue;
    const auto* step = llvm::dyn_cast<llvm::SCEVConstant>(address->getStepRecurrence(evolution));
    const std::uint64_t bytes = load->getDataLayout().getTypeStoreSize(load->getType());
    if (step && step->getAPInt() == bytes && bytes < joined_bytes)
      walks.push_back({load, address, static_cast<unsigned>(bytes)});
  }
  return walks;
}

}  // namespace

void unroll_row_walks(llvm::Function& work_item, llvm::TargetMachine& machine) {
  if (llvm::LoopInfo(llvm::DominatorTree(work_item)).empty()) return;
  canonicalise(work_item);
  LoopAnalyses analyses(work_item);
  llvm::ScalarEvolution& evolution = analyses.evolution;

  std::vector<std::pair<llvm::Loop*, std::vector<Walk>>> chosen;
  const Divergence divergence(work_item);
  for (llvm::Loop* loop : analyses.loops.getLoopsInPreorder())
    if (loop->getNumBlocks() == 1 && !divergence.branch_diverges(*loop->getHeader()))
      if (std::vector<Walk> walks = walks_in(*loop, divergence, evolution); !walks.empty())
        chosen.emplace_back(loop, std::move(walks));

  std::vector<std::pair<llvm::Loop*, unsigned>> turns;
  for (const auto& [loop, walks] : chosen) {
    const auto fitting = static_cast<unsigned>(most_unrolled_instructions / loop->getHeader()->size());
    const unsigned count =
        llvm::bit_floor(std::min(fitting, joined_bytes / std::ranges::min(walks, {}, &Walk::step).step));
    if (count < 2) continue;
    turns.emplace_back(loop, count);
    // An address becomes its start and a uniform offset, so that each lane's start is found once.
    llvm::SCEVExpander expander(evolution, "walk");
    for (const Walk& walk : walks)
      if (expander.isSafeToExpandAt(walk.address, walk.load))
        walk.load->setOperand(0, expander.expandCodeFor(walk.address, nullptr, walk.load));
  }

  const llvm::TargetTransformInfo target = machine.getTargetTransformInfo(work_item);
  for (const auto& [loop, count] : turns) {
    const llvm::UnrollLoopOptions options{
        .Count = count, .Runtime = true, .AllowExpensiveTripCount = true, .SCEVExpansionBudget = 16};
    llvm::UnrollLoop(loop, options, &analyses.loops, &evolution, &analyses.dominators, &analyses.assumptions, &target,
                     nullptr,
                     /*PreserveLCSSA=*/true);
  }
  if (!turns.empty()) run_passes(work_item, "adce");
}

}  // namespace heddle::compiler
