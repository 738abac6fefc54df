// Most kernels begin with a test such as `if (i < n)`, which all but a few packs pass whole. Masked loads and stores
// are slower than plain ones on many processors, so those packs get code with no masks.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// Takes a canonical function for one work-item. Gives a copy in which the code behind its first such test stands twice,
// once for packs that all pass it; or null if that would not pay.
llvm::Function* with_path_for_whole_packs(llvm::Function& function);

}  // namespace heddle::compiler
