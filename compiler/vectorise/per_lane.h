// The fallback for any instruction: a loop that runs it for each active lane, in ascending order.
#pragma once

#include "compiler/vectorise/pack.h"

namespace heddle::compiler {

Components run_per_lane(Pack& pack, llvm::Instruction& instruction);

}  // namespace heddle::compiler
