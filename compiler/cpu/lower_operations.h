// Replaces operations, scalar or widened, by what is safe and quick on the CPU.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/simd/hardware.h"

namespace heddle::compiler {

// Before any optimisation: decides once whether `a * b + c` is fused. Left open, it would be fused in one variant of a
// kernel, and rounded twice in another where a and b are constants.
void settle_contraction(llvm::Module& module, const SimdHardware& hardware);

// After widening:
//  - Integer division cannot trap, whatever a work-item or an idle lane divides by.
//  - Atomics on local memory are plain accesses, since one thread runs the whole group.
//  - Reciprocal square roots use the processor's estimate, where the accuracy asked for allows it.
void lower_operations(llvm::Module& module, const SimdHardware& hardware);

}  // namespace heddle::compiler
