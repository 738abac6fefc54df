// Conditional stores in scalar code that follows indices through memory, as a search of a graph does.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// The processor cannot predict a test of what was gathered, and learns of its mistake only when that load ends. So a
// few accesses behind such a test are always made, on a spare variable if the test fails. SROA would undo that.
void store_without_branches(llvm::Function& function);

}  // namespace heddle::compiler
