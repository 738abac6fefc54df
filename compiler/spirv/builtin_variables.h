// Turns reads of built-in variables, such as GlobalInvocationId, into calls of the work-item functions.
#pragma once

#include "compiler/spirv/definitions.h"

namespace heddle::compiler::spirv {

// Throws Error.
void lower_builtin_variables(Definitions& definitions);

}  // namespace heddle::compiler::spirv
