// Checks what a module declares that it needs against what is supported.
#pragma once

#include "compiler/spirv/outline.h"

namespace heddle::compiler::spirv {

// Throws Error.
void check_requirements(const Outline& outline);

}  // namespace heddle::compiler::spirv
