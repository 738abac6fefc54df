// Random kernels with one right answer, in text that is both OpenCL C and GNU C.
#pragma once

#include "tests/differential/modes.h"
#include "tests/differential/tree.h"

namespace heddle::differential {

// A seed gives the same kernel in all modes but those that cut launches, which get kernels that can mostly be cut.
Specimen generate(std::uint32_t seed, const Mode& mode);

}  // namespace heddle::differential
