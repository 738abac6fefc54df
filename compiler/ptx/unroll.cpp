// Unrolls the loops that LLVM would leave alone, where a GPU gains by it.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/ir/loops.h"
#include "compiler/ir/passes.h"
#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

// Half of the registers that a thread can have.
constexpr std::uint64_t most_array_bytes = 512;
// Instructions, for the whole kernel: about what a multiprocessor's 128 KiB instruction cache holds.
constexpr std::uint64_t most_growth = 8000;
// Beside more than these, a loop's own counting and branching cost little.
constexpr std::uint64_t most_short_loop_instructions = 40;

std::uint64_t machine_instructions(const llvm::BasicBlock& block) {
  return static_cast<std::uint64_t>(llvm::count_if(block, std::not_fn(llvm::IsaPred<llvm::FreezeInst>)));
}

// What is left of the block once its arrays are registers, and its indices constants.
std::uint64_t instructions_once_unrolled(const llvm::BasicBlock& block) {
  return static_cast<std::uint64_t>(llvm::count_if(block, [](const llvm::Instruction& instruction) {
    const llvm::Value* pointer =
        llvm::isa<llvm::GetElementPtrInst>(instruction) ? &instruction : llvm::getLoadStorePointerOperand(&instruction);
    return !llvm::isa<llvm::FreezeInst, llvm::PHINode>(instruction) &&
           !(pointer && llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(pointer)));
  }));
}

// A private array that is indexed by a variable lives in memory, which is far slower than registers.
class Unroller {
 public:
  explicit Unroller(llvm::Function& entry) : analyses_(entry) {}

  void mark_loops() {
    for (llvm::Loop* loop : analyses_.loops) mark(*loop);
  }

 private:
  // Gives the size that the loop will have.
  std::uint64_t mark(llvm::Loop& loop) {
    std::uint64_t size = 0;
    for (llvm::Loop* inner : loop) size += mark(*inner);
    bool steps_through_array = false;
    for (llvm::BasicBlock* block : loop.blocks()) {
      if (analyses_.loops.getLoopFor(block) == &loop) size += instructions_once_unrolled(*block);
      for (llvm::Instruction& access : *block) steps_through_array |= steps_through_small_array(access, loop);
    }
    const std::uint64_t turns = analyses_.evolution.getSmallConstantTripCount(&loop);
    if (!steps_through_array || turns == 0 || llvm::hasUnrollTransformation(&loop) != llvm::TM_Unspecified ||
        growth_ + size * (turns - 1) > most_growth)
      return size;
    growth_ += size * (turns - 1);
    llvm::addStringMetadataToLoop(&loop, "llvm.loop.unroll.full", 1);
    return size * turns;
  }

  bool steps_through_small_array(llvm::Instruction& access, const llvm::Loop& loop) const {
    const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&access);
    if (!pointer || loop.isLoopInvariant(pointer)) return false;
    const auto* array = llvm::dyn_cast<llvm::AllocaInst>(llvm::getUnderlyingObject(pointer));
    return array && *array->getAllocationSize(access.getDataLayout()) <= most_array_bytes;
  }

  LoopAnalyses analyses_;
  std::uint64_t growth_ = 0;
};

// ptxas would unroll such a loop itself, with several copies more for the turns that are left over.
bool is_short_counted_loop(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  const llvm::BasicBlock& body = *loop.getHeader();
  const unsigned most_turns = evolution.getSmallConstantMaxTripCount(&loop);  // 0 if there is no small bound.
  const auto is_convergent = [](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    return call && call->isConvergent();
  };
  return loop.getNumBlocks() == 1 && machine_instructions(body) <= most_short_loop_instructions &&
         llvm::hasUnrollTransformation(&loop) == llvm::TM_Unspecified && llvm::none_of(body, is_convergent) &&
         evolution.hasLoopInvariantBackedgeTakenCount(&loop) && (most_turns == 0 || most_turns > 16);
}

}  // namespace

void unroll_short_loops(llvm::Function& entry, llvm::TargetMachine& machine) {
  bool has_any = false;
  {
    LoopAnalyses analyses(entry);
    for (llvm::Loop* loop : analyses.loops.getLoopsInPreorder()) {
      if (!is_short_counted_loop(*loop, analyses.evolution)) continue;
      llvm::addStringMetadataToLoop(loop, "llvm.loop.unroll.count", 4);
      has_any = true;
    }
  }
  if (has_any) run_passes(entry, "loop-unroll<O3>,instcombine<no-verify-fixpoint>,simplifycfg", &machine);
}

void unroll_for_registers(llvm::Function& entry) {
  run_passes(entry, "loop-mssa(loop-rotate,licm)");
  Unroller(entry).mark_loops();
}

}  // namespace heddle::compiler::ptx
