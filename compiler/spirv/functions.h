// A module's functions: their parameters, blocks, branches and calls.
#pragma once

#include "compiler/spirv/definitions.h"

namespace heddle::compiler::spirv {

// Each has the calling convention of a function, even if it is a kernel. Throws Error.
void read_functions(Definitions& definitions);

// Without the hints among them.
std::vector<const Instruction*> parameters_of(const FunctionText& text, const Outline& outline);

}  // namespace heddle::compiler::spirv
