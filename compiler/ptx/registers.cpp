// The threads of a block share a multiprocessor's registers, so the larger a work-group may be, the fewer each can
// have.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

#include <numeric>

#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

constexpr std::uint64_t block_registers = 64 << 10;
constexpr std::uint64_t most_thread_registers = 255;
constexpr std::uint64_t fewest_thread_registers = 24;  // ptxas warns of a lower limit.
// A block of this size leaves each thread all that it can use.
constexpr std::uint64_t roomy_block_threads = 256;
// Such a kernel fits 32 registers. Told to fit the largest block, ptxas gives one that needs 38 all of 64, and so a
// third fewer of its threads can be resident.
constexpr std::uint64_t most_live_in_light_kernel = 28;
// For addresses and the steps of long operations, which the IR does not show.
constexpr std::uint64_t spare_registers = 16;

// Registers are given out in eights, to four warps at a time.
std::uint64_t registers_for_each_of(std::uint64_t threads) {
  return std::min(llvm::alignDown(block_registers / llvm::alignTo(threads, 128), 8), most_thread_registers);
}

// Conditions have registers of their own, and an instruction can take a parameter or a constant offset as an operand.
std::int64_t registers_of(const llvm::Instruction& value) {
  llvm::Type* type = value.getType();
  if (!type->isSized() || type->isIntOrIntVectorTy(1)) return 0;
  if (const auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&value);
      address && address->hasAllConstantIndices())
    return 0;
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&value)) {
    const auto* source = llvm::dyn_cast<llvm::Argument>(llvm::getUnderlyingObject(load->getPointerOperand()));
    if (source && source->hasByValAttr()) return 0;
  }
  return static_cast<std::int64_t>(llvm::divideCeil(value.getDataLayout().getTypeStoreSize(type), 4));
}

// An estimate: with the blocks in a line, a value lives until its last use, or the end of a loop that uses it.
std::uint64_t most_live_registers(llvm::Function& function) {
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  llvm::DenseMap<const llvm::Instruction*, std::size_t> places;
  llvm::DenseMap<const llvm::Loop*, std::size_t> loop_ends;
  for (const llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    for (const llvm::Instruction& instruction : *block) places.try_emplace(&instruction, places.size());
    for (const llvm::Loop* loop = loops.getLoopFor(block); loop; loop = loop->getParentLoop())
      loop_ends[loop] = places.size();
  }
  std::vector<std::int64_t> changes(places.size() + 1);
  for (const auto& [value, start] : places) {
    std::size_t end = start;
    for (const llvm::Use& use : value->uses()) {
      const auto* user = llvm::cast<llvm::Instruction>(use.getUser());
      if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(user)) user = phi->getIncomingBlock(use)->getTerminator();
      end = std::max(end, places.lookup(user));
      for (const llvm::Loop* loop = loops.getLoopFor(user->getParent()); loop && !loop->contains(value);
           loop = loop->getParentLoop())
        end = std::max(end, loop_ends.lookup(loop));
    }
    changes[start] += registers_of(*value);
    changes[end] -= registers_of(*value);
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return static_cast<std::uint64_t>(std::ranges::max(changes));
}

std::uint64_t threads_that_fit(llvm::Module& module, unsigned most_registers) {
  std::uint64_t live = 0;
  for (llvm::Function& function : module)
    if (!function.isDeclaration()) live = std::max(live, most_live_registers(function));
  const auto is_limited_to = [&](std::uint64_t registers) {
    return most_registers != 0 && most_registers <= registers;
  };
  if (live <= most_live_in_light_kernel || is_limited_to(registers_for_each_of(max_block_threads)))
    return max_block_threads;
  const std::uint64_t registers = registers_for_each_of(2 * roomy_block_threads);
  return live + spare_registers <= registers || is_limited_to(registers) ? 2 * roomy_block_threads
                                                                         : roomy_block_threads;
}

}  // namespace

std::uint64_t bound_registers(llvm::Function& entry, const KernelInfo& kernel, PtxVariant variant,
                              unsigned most_registers) {
  std::uint64_t threads = max_block_threads;
  if (kernel.required_local_size) {
    const auto [x, y, z] = *kernel.required_local_size;
    threads = x * y * z;  // retarget has stated that.
  } else {
    if (variant == PtxVariant::plain) threads = threads_that_fit(*entry.getParent(), most_registers);
    entry.addFnAttr("nvvm.maxntid", std::to_string(threads));
  }
  if (most_registers != 0 && most_registers < registers_for_each_of(threads))
    entry.addFnAttr("nvvm.maxnreg", std::to_string(std::max<std::uint64_t>(most_registers, fewest_thread_registers)));
  return threads;
}

}  // namespace heddle::compiler::ptx
