// Decides which calls to inline, and inlines them.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// Inlines into `entry` all that it calls, as the vectoriser sees only what is inlined, except for the built-ins' slow
// paths and, if the whole would be too large to compile quickly, the larger functions. A function that uses a
// primitive or much private memory is always inlined. Removes what is then unused.
void inline_calls(llvm::Function& entry);

}  // namespace heddle::compiler
