// With AVX-512, LLVM 22 folds a truncation into the masked store that follows it. If it then finds that the mask has
// just one lane, it stores that lane at its width before the truncation, over its neighbours.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// Keeps the code generator from knowing the masks of stores that could truncate. The function's first parameter is the
// launch block. It comes after instcombine.
void hide_constant_store_masks(llvm::Function& function);

}  // namespace heddle::compiler
