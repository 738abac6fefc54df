// Finds a kernel's formula from its IR.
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
