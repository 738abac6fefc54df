// Finds the dimension of the range along which a kernel's accesses lie side by side. Kernels that take their row from
// dimension 0 and their column from dimension 1 are common, and a pack along dimension 0 would gather all they load.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// Dimension 0, unless another is clearly better. The kernel's variables are in registers; nothing need be inlined.
unsigned best_lane_dimension(const llvm::Function& kernel);

}  // namespace heddle::compiler
