// What the conversions share with the stores of halves.
#pragma once

#include <array>

#include "compiler/spirv/instruction.h"

namespace heddle::compiler::spirv {

// As the name of a built-in function ends.
inline const char* rounding_suffix(spv::FPRoundingMode mode) {
  require(mode <= spv::FPRoundingMode::RTN, "the rounding mode is not known");
  return std::array{"_rte", "_rtz", "_rtp", "_rtn"}.at(static_cast<Word>(mode));
}

}  // namespace heddle::compiler::spirv
