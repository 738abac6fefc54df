// Decides which calls to inline, and inlines them.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// Throws Error if the kernel would be too large to compile, once what must be inlined is. Its variables are in
// registers.
void require_inlinable(llvm::Function& kernel);

// Inlines into `entry` all that it calls, as the vectoriser sees only what is inlined, except for the built-ins' slow
// paths and, if the whole would be too large to compile quickly, the larger functions. A function that uses a
// primitive or much private memory is always inlined. Removes what is then unused.
// If it `keeps_accesses`, no access to shared memory is merged with another, or moved out of its branch.
void inline_calls(llvm::Function& entry, bool keeps_accesses);

}  // namespace heddle::compiler
