// The specification's names for numbers. One that has none is given as a number.
#pragma once

#include <cstdint>
#include <string>

#include "compiler/spirv_features.h"

namespace heddle::compiler::spirv {

std::string name_of(spv::Op opcode);
std::string name_of(spv::Capability capability);
std::string opencl_std_name(std::uint32_t instruction);

}  // namespace heddle::compiler::spirv
