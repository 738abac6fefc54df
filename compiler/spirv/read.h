// SPIR-V to a unit of portable IR, as the OpenCL C front end would make it.
#pragma once

#include <string_view>

#include "compiler/compiler.h"

namespace heddle::compiler::spirv {

// Checks the module's layout, but not its needs, its types or its code. Throws Error.
SpecialisationSizes inspect_module(std::string_view bytes);

// Call it on a large stack. Throws InvalidOption, or an Error that names the instruction.
Unit read_module(std::string_view bytes, std::string_view options, const Specialisations& specialisations);

}  // namespace heddle::compiler::spirv
