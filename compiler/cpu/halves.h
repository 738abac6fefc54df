// Arithmetic on halves, for a processor that has none.
//
// With F16C the conversions are vector instructions, and with only SSE they are done in integers. The code for a
// processor with AVX512-FP16, which needs none of this, has been compiled but never run.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/vectorise/hardware.h"

namespace heddle::compiler {

// After the last optimisation, which would undo it. Does each operation in float and rounds its result, which gives
// the bits that a processor with halves would. Left alone, LLVM calls a library for each lane of a fused sum, of a
// conversion from double and, with no instruction for it, of any conversion.
void compute_halves_as_floats(llvm::Function& function, const SimdHardware& hardware);

}  // namespace heddle::compiler
