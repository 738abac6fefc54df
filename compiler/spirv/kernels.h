// Makes a module's entry points into kernels, with the metadata that Clang would give them.
#pragma once

#include "compiler/spirv/definitions.h"

namespace heddle::compiler::spirv {

// Throws Error.
void make_kernels(Definitions& definitions, bool needs_uniform_groups);

}  // namespace heddle::compiler::spirv
