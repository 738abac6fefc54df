// What a module declares outside its functions: types, constants and variables.
#pragma once

#include "compiler/spirv/definitions.h"

namespace heddle::compiler::spirv {

// A built-in variable becomes a variable with no name, until lower_builtin_variables. Throws Error.
void read_declarations(Definitions& definitions, const Specialisations& specialisations);

}  // namespace heddle::compiler::spirv
