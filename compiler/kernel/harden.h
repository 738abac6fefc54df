// Takes away undefined behaviour that LLVM sees in code which OpenCL C, or every GPU, lets run on.
#pragma once

#include <llvm/IR/Module.h>

namespace heddle::compiler {

// Must come before any optimisation, which would take a path that does one of these as never taken, and drop the test
// that leads to it:
//  - an integer division by zero, whose result is merely unspecified;
//  - passing an uninitialised value to a function, as in `if (inside) v = p[i]; r = sqrt(v); if (inside) q[i] = r;`;
//  - a trap, since a kernel must not be able to end its host.
void harden(llvm::Module& module);

}  // namespace heddle::compiler
