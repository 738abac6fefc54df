// Finds a kernel's formula from its IR.
//
// A formula follows offsets that are made of sums, products, quotients, shifts, masks, min, max, clamp and choices,
// each wrapping at its type's width. It leaves out what guards and early returns rule out, and covers the iterations of
// loops that step by a fixed amount. An index that is loaded, or comes from floats or from a loop that multiplies, is
// as wide as its type and its clamps allow. An image, or a pointer that escapes or reaches a function that was not
// inlined, stands for its whole buffer.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/footprint/formula.h"
#include "compiler/ir/dump.h"
#include "compiler/kernel_info.h"

namespace heddle::compiler::footprint {

// `entry` is as make_entry leaves it, and is changed.
Formula analyse(llvm::Function& entry, const KernelInfo& kernel, Dump& dump);

// True of any kernel: each argument may be used anywhere, and work-groups may work together.
Formula unknown_formula(const KernelInfo& kernel);

}  // namespace heddle::compiler::footprint
