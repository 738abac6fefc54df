// Finds the atomic sums of floats that a program spells out with compare-and-swap.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// A load, a sum and a swap that expects what was loaded become one atomic sum, as if no other work-item had come
// between them. The swap then always succeeds, so the code that would try again is dead.
void fuse_float_sums(llvm::Function& entry);

}  // namespace heddle::compiler
