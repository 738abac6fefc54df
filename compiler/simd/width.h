// Chooses how many work-items go in a pack.
#pragma once

#include <llvm/IR/Function.h>

#include <string>

#include "compiler/simd/hardware.h"

namespace heddle::compiler {

struct Width {
  unsigned lanes = 1;
  std::string reason;
};

// `function` is canonical, and has its vector types split and no variables in memory.
Width choose_width(llvm::Function& function, const SimdHardware& hardware, bool always_vectorise);

}  // namespace heddle::compiler
