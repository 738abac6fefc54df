// Gives a program's IR the built-in functions that it calls.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/builtins/target.h"

namespace heddle::compiler {

// Takes a spir64 module as the front end leaves it. Afterwards:
//  - an image is a private-space pointer to its ImageArgument, a sampler is an i32, and no target("spirv.*") type is
//    left (kernels keep their metadata and the spir_kernel calling convention);
//  - the built-ins that it calls are defined, with internal linkage; those marked noinline are rare, slow paths;
//  - what is still only declared is an LLVM intrinsic, a primitive (compiler/primitives.h), a function of the host
//    (compiler/builtins/host_functions.h; only for Target::cpu), or a mistake in the program.
void link_builtins(llvm::Module& module, Target target);

}  // namespace heddle::compiler
