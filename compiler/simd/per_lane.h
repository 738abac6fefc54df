// The fallback for any instruction: a loop that runs it for each active lane, in ascending order.
#pragma once

#include "compiler/simd/pack.h"

namespace heddle::compiler {

Leaves run_per_lane(Pack& pack, llvm::Instruction& instruction);

}  // namespace heddle::compiler
