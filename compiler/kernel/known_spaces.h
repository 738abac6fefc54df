// Answers at compile time which address space a generic pointer is in.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// Replaces each call of is_local and is_private whose pointer can come only from objects that agree on the answer. SYCL
// asks before each block of a sub-group, and the choice that follows would hide which buffer is accessed.
void resolve_known_spaces(llvm::Function& function);

}  // namespace heddle::compiler
