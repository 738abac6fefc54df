// Runs LLVM's own passes.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace heddle::compiler {

// `pipeline` is in the syntax of `opt -passes`, with one more loop pass: `narrow-indvars` is `indvars` without the
// widening of counters to 64 bits, which would halve the lanes in a register.
void run_passes(llvm::Module& module, llvm::StringRef pipeline, llvm::TargetMachine* target = nullptr);
void run_passes(llvm::Function& function, llvm::StringRef pipeline, llvm::TargetMachine* target = nullptr);

// Throws Error if Clang or one of our passes has left invalid IR, on which LLVM could crash.
void verify(const llvm::Function& function);

}  // namespace heddle::compiler
