// Keeps a program's requests to unroll loops within what can be compiled.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// LLVM obeys a count, or a request to unroll fully, whatever the size of the result. This takes a function whose calls
// are inlined and whose variables are in registers, and drops the requests that would make it too large.
void limit_unroll_hints(llvm::Function& function);

}  // namespace heddle::compiler
