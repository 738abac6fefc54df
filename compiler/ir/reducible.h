// Gives every loop one entry.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// A loop that gotos enter at several blocks gets a header which switches between them. LLVM 22's own pass for this,
// fix-irreducible, loses the values of phis when such loops are nested. Every block must be reachable.
void make_reducible(llvm::Function& function);

}  // namespace heddle::compiler
