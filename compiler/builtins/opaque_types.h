// Gives OpenCL's opaque types their representation.
#pragma once

#include <llvm/IR/Module.h>

namespace heddle::compiler {

// An image becomes a private pointer to its ImageArgument, a sampler its 32 bits of flags, and an event 64 unused bits.
void lower_opaque_types(llvm::Module& module);

}  // namespace heddle::compiler
