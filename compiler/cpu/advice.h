// What a kernel's code suggests about the variants that are worth making.
#pragma once

#include <llvm/IR/Function.h>

#include <array>
#include <cstdint>

#include "compiler/cpu/variant.h"

namespace heddle::compiler {

struct Advice {  // Plain bytes, for the cache.
  // The likeliest to be quickest first, then those to race against it, then some with no lanes.
  std::array<Form, 6> forms{Form{1}};
  // Integers of the launch block that would make the code quicker if they were constants; then empty fields.
  std::array<BlockField, 12> influential{};
  std::uint32_t instructions = 0;  // Roughly, in a pack.
};

// Fills in all but the forms; and drops all but the first form if the kernel must keep the code that it starts with.
void advise_on_tuning(llvm::Function& work_item, Advice& advice);

}  // namespace heddle::compiler
