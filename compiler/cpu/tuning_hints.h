// What a kernel's code suggests about the variants that are worth making.
#pragma once

#include <llvm/IR/Function.h>

#include <array>
#include <cstdint>

#include "compiler/cpu/variant.h"
#include "compiler/kernel/interval_program.h"

namespace heddle::compiler {

// With `vectorise`, the innermost loops walk the work-item's own data, and their turns can run in SIMD lanes.
enum class Loops : std::uint8_t { none, some, vectorise };

struct TuningHints {
  // The likeliest to be quickest first, then those to race against it, then some with no lanes.
  std::array<VectorShape, 6> shapes{VectorShape{1}};
  bool packs_sub_groups = false;    // Each pack must be one sub-group, whose size is the only shape.
  bool may_need_lock_step = false;  // With another local size, it may be found to.
  Loops loops = Loops::none;
  bool rounds_alike = false;  // Every variant gives the same bits.
  // Integers of the launch block that would make the code quicker if they were constants; then empty fields.
  std::array<BlockField, 12> influential{};
  std::uint32_t instructions = 0;  // Roughly, in a pack.
  IntervalProgram index_checks;    // For launches that fail them, a variant whose indices wrap is needed.
  IntervalProgram work;            // See bound_work.
};

void transfer(Packer& packer, TuningHints& hints);

// Fills in all but the shapes; and drops all but the first shape if the kernel must keep the code that it starts with.
void find_tuning_hints(llvm::Function& work_item, bool rounds_alike, TuningHints& hints);

}  // namespace heddle::compiler
