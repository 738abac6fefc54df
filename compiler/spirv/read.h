// SPIR-V to a unit of portable IR, as the OpenCL C front end would make it.
//
// It is not a validator. Where the meaning is clear, it takes what real compilers emit against the rules, such as
// blocks out of order or pointers to the wrong type. What OpenCL C has a function for becomes a call of that built-in.
// - Of the debug information only source lines are kept: see lines.h. Hints such as aliasing scopes, OpAssumeTrueKHR
//   and NoSignedWrap are left out.
// - FPFastMathMode only lets a product fuse with a sum, if both allow it. An undefined value is 0.
// - Work-groups may be non-uniform unless the options have -cl-uniform-work-group-size. Of the other options, only
//   those of ir/gpu_options.h have an effect.
// A damaged header or layout fails clCreateProgramWithIL, with CL_INVALID_VALUE. Any other fault fails the build.
#pragma once

#include <string_view>

#include "compiler/compiler.h"

namespace heddle::compiler::spirv {

// Checks the module's layout, but not its needs, its types or its code. Throws Error.
SpecialisationSizes inspect_module(std::string_view bytes);

// Call it on a large stack. Throws InvalidOption, or an Error that names the instruction.
Unit read_module(std::string_view bytes, std::string_view options, const Specialisations& specialisations);

}  // namespace heddle::compiler::spirv
