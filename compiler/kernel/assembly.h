// Inline assembly in a program, which is taken to be PTX.
#pragma once

#include <llvm/IR/InstrTypes.h>

namespace heddle::compiler {

bool has_assembly(const llvm::GlobalValue* global);

// Throws Error unless each operand is a scalar that fits the register which its constraint names. The instructions are
// for the GPU's driver to check.
void require_ptx_operands(const llvm::CallBase& assembly);

}  // namespace heddle::compiler
