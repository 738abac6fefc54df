// What a kernel's code suggests about the variants that are worth making.
#pragma once

#include <llvm/IR/Function.h>

#include <array>
#include <cstdint>

#include "compiler/cpu/variant.h"

namespace heddle::compiler {

struct Advice {  // Plain bytes, for the cache.
  // Pack widths: the likeliest first, then those to race against it, then zeros.
  std::array<std::uint32_t, 4> widths{1};
  // Integers of the launch block that would make the code quicker if they were constants; then empty fields.
  std::array<BlockField, 12> influential{};
  std::uint32_t instructions = 0;
};

// Fills in all but the widths; and drops all but the first width if the kernel must keep the code that it starts with.
void advise_on_tuning(llvm::Function& work_item, Advice& advice);

}  // namespace heddle::compiler
