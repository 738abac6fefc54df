#include "compiler/cpu/item_loops.h"

#include <llvm/Analysis/IVDescriptors.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/loops.h"
#include "compiler/ir/passes.h"
#include "compiler/vectorise/divergence.h"
#include "compiler/vectorise/memory.h"

namespace heddle::compiler {
namespace {

constexpr unsigned least_turns_to_vectorise = 32;

bool is_counter_or_reduction(llvm::PHINode& phi, llvm::Loop& loop, LoopAnalyses& analyses) {
  llvm::InductionDescriptor counter;
  llvm::RecurrenceDescriptor reduction;
  if (phi.getType()->isVectorTy()) return false;
  return (!phi.getType()->isFloatingPointTy() &&
          llvm::InductionDescriptor::isInductionPHI(&phi, &loop, &analyses.evolution, counter)) ||
         (llvm::RecurrenceDescriptor::isReductionPHI(&phi, &loop, reduction) && !reduction.hasExactFPMath());
}

// Nothing if the access rules it out. Otherwise, whether a pack would have to gather what the turns find side by side.
std::optional<bool> suits_turns(llvm::Instruction& access, const llvm::Loop& loop, const Divergence& divergence,
                                llvm::ScalarEvolution& evolution) {
  llvm::Value* pointer = llvm::getLoadStorePointerOperand(&access);
  if (!pointer || access.isVolatile() || access.isAtomic() || llvm::getLoadStoreType(&access)->isVectorTy())
    return std::nullopt;
  const bool is_load = llvm::isa<llvm::LoadInst>(access);
  llvm::SmallVector<const llvm::SCEVPredicate*> tested;  // That indices do not wrap.
  const auto* steps = evolution.convertSCEVToAddRecWithPredicates(evolution.getSCEV(pointer), &loop, tested);
  const auto* step = steps && steps->getLoop() == &loop
                         ? llvm::dyn_cast<llvm::SCEVConstant>(steps->getStepRecurrence(evolution))
                         : nullptr;
  if (!step || step->getAPInt().abs() != access.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&access)))
    return is_load && !is_block_access(access, divergence.shape(pointer)) ? std::optional(false) : std::nullopt;
  return !divergence.shape(pointer).is_uniform() && !is_block_access(access, divergence.shape(pointer)) &&
         pointer->getType()->getPointerAddressSpace() != private_space;
}

bool is_better_by_turns(llvm::Loop& loop, const Divergence& divergence, LoopAnalyses& analyses) {
  llvm::ScalarEvolution& evolution = analyses.evolution;
  llvm::SmallVector<const llvm::SCEVPredicate*> tested;
  const unsigned most_turns = evolution.getSmallConstantMaxTripCount(&loop);
  if (!loop.getExitingBlock() || (most_turns != 0 && most_turns < least_turns_to_vectorise) ||
      llvm::isa<llvm::SCEVCouldNotCompute>(evolution.getPredicatedBackedgeTakenCount(&loop, tested)))
    return false;
  for (llvm::PHINode& phi : loop.getHeader()->phis())
    if (!is_counter_or_reduction(phi, loop, analyses)) return false;
  bool walks_own_data = false;
  for (llvm::BasicBlock* block : loop.blocks()) {
    for (llvm::Instruction& instruction : *block) {
      if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction); call && !call->getIntrinsicID())
        return false;
      if (!instruction.mayReadOrWriteMemory() || llvm::isAssumeLikeIntrinsic(&instruction)) continue;
      const std::optional<bool> suits = suits_turns(instruction, loop, divergence, evolution);
      if (!suits) return false;
      walks_own_data |= *suits;
    }
  }
  return walks_own_data;
}

bool stores_at_one_address(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  return llvm::any_of(loop.blocks(), [&](llvm::BasicBlock* block) {
    return llvm::any_of(*block, [&](llvm::Instruction& instruction) {
      auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
      return store && store->isSimple() &&
             evolution.isLoopInvariant(evolution.getSCEV(store->getPointerOperand()), &loop);
    });
  });
}

}  // namespace

Loops classify_loops(llvm::Function& work_item) {
  LoopAnalyses analyses(work_item);
  if (analyses.loops.empty()) return Loops::none;
  const Divergence divergence(work_item);
  const auto loops = analyses.loops.getLoopsInPreorder();
  const unsigned deepest = (*std::ranges::max_element(loops, {}, &llvm::Loop::getLoopDepth))->getLoopDepth();
  const auto suits = [&](llvm::Loop* loop) {
    return loop->getLoopDepth() < deepest || is_better_by_turns(*loop, divergence, analyses);
  };
  return llvm::all_of(loops, suits) ? Loops::vectorise : Loops::some;
}

void vectorise_loops(llvm::Function& work_item, llvm::TargetMachine& machine) {
  if (llvm::LoopInfo(llvm::DominatorTree(work_item)).empty()) return;
  run_passes(work_item, "instcombine<no-verify-fixpoint>,simplifycfg,loop(indvars),loop-vectorize", &machine);
}

// LLVM's pass also regroups sums, which costs the vectoriser what it knows of overflow. So it runs only if needed.
void promote_accumulators(llvm::Function& work_item, llvm::TargetMachine& machine) {
  const bool has_any = [&] {
    LoopAnalyses analyses(work_item);
    return llvm::any_of(analyses.loops.getLoopsInPreorder(),
                        [&](const llvm::Loop* loop) { return stores_at_one_address(*loop, analyses.evolution); });
  }();
  if (has_any) run_passes(work_item, "loop-mssa(licm),early-cse<memssa>,dse,adce", &machine);
}

}  // namespace heddle::compiler
