// AVX-512 computes any bitwise function of three values in one instruction. LLVM finds only those that are written with
// two operators, and so misses the majority function of hashes and adders.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/vectorise/hardware.h"

namespace heddle::compiler {

// It comes after instcombine, to which the instruction is opaque.
void join_bitwise_logic(llvm::Function& function, const SimdHardware& hardware);

}  // namespace heddle::compiler
