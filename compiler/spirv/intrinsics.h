// The intrinsics of LLVM that a module may import. DPC++ leaves those that its translator does not know.
#pragma once

#include <llvm/IR/Module.h>

#include <string_view>

namespace heddle::compiler::spirv {

// The intrinsic itself if every target has it, or else a function that calls the built-in one of the same meaning.
llvm::Function& import_intrinsic(llvm::Module& module, std::string_view symbol, llvm::FunctionType* type);

// Khronos's translator defines functions such as spirv.llvm_umul_with_overflow_i64 in place of intrinsics, and that one
// is wrong. This gives the intrinsic that the symbol stands for, or null.
llvm::Function* emulated_intrinsic(llvm::Module& module, std::string_view symbol, llvm::FunctionType* type);

}  // namespace heddle::compiler::spirv
