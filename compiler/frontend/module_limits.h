// Refuses IR that would cost code generation far more than the length of its source warrants.
#pragma once

#include <llvm/IR/Module.h>

namespace heddle::compiler {

// Throws Error past a limit of limits.h.
void check_module_limits(const llvm::Module& module, std::size_t source_bytes);

}  // namespace heddle::compiler
