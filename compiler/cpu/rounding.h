// Makes the choices that the language leaves open once for a kernel, so that each variant of it gives the same bits.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/vectorise/hardware.h"

namespace heddle::compiler {

// Before any optimisation: decides whether `a * b + c` is fused. Left open, it would be fused in one variant of a
// kernel, and rounded twice in another where a and b are constants.
void decide_contraction(llvm::Module& module, const SimdHardware& hardware);

// After make_entry and before anything is specialised: decides which divisions are reciprocal square roots, and which
// zero fmin and fmax give. Returns whether every variant now rounds alike. It may not with relaxed maths or
// estimated reciprocal square roots, whose results depend on the width of the code and on what is constant.
bool decide_rounding(llvm::Module& module, const SimdHardware& hardware);

}  // namespace heddle::compiler
