// Decides how accurate a program's own arithmetic is on a GPU.
#pragma once

#include <llvm/IR/Module.h>

namespace heddle::compiler {

// Division and square roots become correctly rounded, as on the CPU, unless the options relax them. Relaxed calls of
// maths functions go to the library's quick versions, and -cl-mad-enable lets any product fuse with a sum. The
// built-in functions must not be linked yet: their own arithmetic has the accuracy that they state.
void choose_gpu_accuracy(llvm::Module& module);

}  // namespace heddle::compiler
