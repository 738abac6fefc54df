// Replaces types throughout a module.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/Module.h>

namespace heddle::compiler {

// Gives the replacement for a type without parts (a pointer, a number, a target type), or that same type.
using TypeRule = llvm::function_ref<llvm::Type*(llvm::Type*)>;

// Applies `rule` once to every type in the module, inside vectors, arrays, structures and signatures too. A global
// variable moves to the address space that its pointer type is given. Address space casts that no longer change
// anything are removed, and intrinsics are renamed to suit their new types.
//
// A function or variable whose type changes is replaced by a new one of the same name: look it up again afterwards.
void rewrite_types(llvm::Module& module, TypeRule rule);

}  // namespace heddle::compiler
