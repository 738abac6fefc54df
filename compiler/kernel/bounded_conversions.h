// harden() makes every conversion of a float saturate, which takes several instructions on a CPU.
#pragma once

#include <llvm/IR/Module.h>

namespace heddle::compiler {

// Makes a conversion plain again where the float has just been clamped to what the integer can hold.
void simplify_bounded_conversions(llvm::Module& module);

}  // namespace heddle::compiler
