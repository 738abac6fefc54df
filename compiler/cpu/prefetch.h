// Prefetches for loops that step through memory too far at a time for the processor to follow.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// As in a loop that steps by the global size, or down the columns of a matrix. For widened, optimised code.
void prefetch_long_steps(llvm::Function& function);

}  // namespace heddle::compiler
