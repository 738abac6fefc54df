// Without mask registers, LLVM packs a vector of truth values into narrow elements wherever it leaves a block, and
// unpacks it at each use: half a dozen instructions a time, in every turn of a divergent loop.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// Carries masks between blocks as the comparison made them. It must be the last pass, since instcombine undoes it.
void keep_masks_wide(llvm::Function& function);

}  // namespace heddle::compiler
