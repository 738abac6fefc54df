// LLVM 22's load-store vectoriser compares two addresses from one pointer by their indices alone, and so takes
// `((int2*)p)[i]` and `p[i]` for the same place.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// To be run before it: a pointer that is indexed as several types is indexed by bytes instead.
void index_by_one_type(llvm::Function& function);

}  // namespace heddle::compiler
