// Makes a kernel ask the Monitor before each access and barrier.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/kernel_info.h"

namespace heddle::compiler::checking {

// Before link_builtins: notes what the source calls each of the program's variables.
void name_variables(llvm::Module& module);

// Takes the entry just after inlining, before any pass has reasoned from an index being in bounds. The kernel has a
// KernelInfo::bounds_offset. The code must then run a work-item at a time.
void instrument(llvm::Function& entry, const KernelInfo& kernel);

}  // namespace heddle::compiler::checking
