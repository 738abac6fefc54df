#include "compiler/kernel/unroll_hints.h"

#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/ir/loops.h"

namespace heddle::compiler {
namespace {

// Instructions. Code generation takes about a second for every 20,000.
constexpr std::uint64_t most_in_unrolled_loop = 40'000;
constexpr std::uint64_t most_added_by_unrolling = 100'000;

constexpr const char* unroll_prefix = "llvm.loop.unroll.";
constexpr const char* unroll_count = "llvm.loop.unroll.count";
constexpr const char* unroll_full = "llvm.loop.unroll.full";
constexpr const char* unroll_enable = "llvm.loop.unroll.enable";  // LLVM limits what this makes of one loop.

void drop_hint(llvm::Loop& loop) {
  loop.setLoopID(
      llvm::makePostTransformationMetadata(loop.getHeader()->getContext(), loop.getLoopID(), {unroll_prefix}, {}));
}

bool has_loop_hint(const llvm::BasicBlock& block) {
  llvm::MDNode* loop = block.getTerminator()->getMetadata(llvm::LLVMContext::MD_loop);
  return llvm::any_of(std::array{unroll_count, unroll_full, unroll_enable},
                      [&](const char* hint) { return llvm::findOptionMDForLoopID(loop, hint); });
}

class HintLimiter {
 public:
  explicit HintLimiter(llvm::Function& function) : analyses_(function) {}

  void limit_all() {
    for (llvm::Loop* loop : analyses_.loops) limit(*loop);
  }

 private:
  // Gives the size that the loop will have.
  std::uint64_t limit(llvm::Loop& loop) {
    std::uint64_t size = 0;
    for (llvm::Loop* inner : loop) size += limit(*inner);
    for (llvm::BasicBlock* block : loop.blocks())
      if (analyses_.loops.getLoopFor(block) == &loop) size += block->size();
    const std::uint64_t growth = size * (copies(loop) - 1);
    if (growth == 0) return size;
    if (size + growth > most_in_unrolled_loop || added_ + growth > most_added_by_unrolling) {
      drop_hint(loop);
      return size;
    }
    added_ += growth;
    return size + growth;
  }

  // How many of its body the loop asks for. A number of turns that only the launch will fix is left to LLVM's limit.
  std::uint64_t copies(llvm::Loop& loop) {
    const std::optional<int> count = llvm::getOptionalIntLoopAttribute(&loop, unroll_count);
    const bool is_full = llvm::getBooleanLoopAttribute(&loop, unroll_full);
    if (!count && !is_full && !llvm::getBooleanLoopAttribute(&loop, unroll_enable)) return 1;
    const std::uint64_t turns = analyses_.evolution.getSmallConstantTripCount(&loop);
    if (count) return std::clamp<std::uint64_t>(static_cast<unsigned>(*count), 1, turns != 0 ? turns : UINT_MAX);
    if (is_full && turns == 0) {
      drop_hint(loop);
      llvm::addStringMetadataToLoop(&loop, unroll_enable, 1);
    }
    return std::max<std::uint64_t>(turns, 1);
  }

  LoopAnalyses analyses_;
  std::uint64_t added_ = 0;
};

}  // namespace

void limit_unroll_hints(llvm::Function& function) {
  if (llvm::any_of(function, has_loop_hint)) HintLimiter(function).limit_all();
}

}  // namespace heddle::compiler
