// Keeps vector types in the order that memory has them, where that saves transposing them.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// A pack holds a float4 as four vectors, one for each component, so it shuffles what it loads and stores. If all the
// work in between treats the components alike, it can be done on x0 y0 z0 w0 x1 ... with no shuffle at all, or with
// one at the end if the components then part ways. Takes widened code with its variables in registers, and leaves dead
// code behind.
void keep_memory_order(llvm::Function& pack, unsigned lanes);

}  // namespace heddle::compiler
