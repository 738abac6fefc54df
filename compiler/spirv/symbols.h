// The names and linkages of a module's functions and variables.
#pragma once

#include <llvm/IR/Module.h>

#include <string_view>

#include "compiler/spirv/outline.h"

namespace heddle::compiler::spirv {

// Refuses a name that means something to LLVM or to the compiler.
void check_symbol(std::string_view symbol);

// For one that has just been made, as its decorations say. It is internal unless it has a linkage.
void name_global(llvm::GlobalValue& global, Id id, const Decorations& decorations);

// It may be a built-in function, or one of the intrinsics of LLVM.
llvm::Function& import_function(llvm::Module& module, std::string_view symbol, llvm::FunctionType* type);

}  // namespace heddle::compiler::spirv
