// Finds a program's kernels and describes them.
#pragma once

#include <llvm/IR/Module.h>

#include <vector>

#include "compiler/kernel_info.h"

namespace heddle::compiler {

// Takes a module after link_builtins, and moves its variables into registers. Throws Error, with text for the build
// log, if a kernel uses what is not defined or what OpenCL C forbids.
std::vector<KernelInfo> describe_kernels(llvm::Module& module);

// Whether this is a variable of the program in global memory, which keeps its value between launches.
bool is_program_variable(const llvm::GlobalValue& global);

}  // namespace heddle::compiler
