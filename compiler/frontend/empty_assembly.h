// Inline assembly with no instructions, which programs use to hold back an optimiser.
#pragma once

#include <llvm/IR/Module.h>

namespace heddle::compiler {

// Removes each such statement that has no outputs. One that clobbers memory becomes a fence.
void remove_empty_assembly(llvm::Module& module);

}  // namespace heddle::compiler
