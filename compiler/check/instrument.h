// Makes a kernel tell the Monitor of each access, and of each step that gives order.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/kernel_info.h"

namespace heddle::compiler::checking {

// Takes the entry of a program that mark_program has seen, just after inlining. No pass may have reasoned from an index
// being in bounds, or moved, merged or dropped an access to shared memory. The kernel has a KernelInfo::bounds_offset.
// The code must then run a work-group at a time, and within that a work-item or a sub-group at a time.
void instrument(llvm::Function& entry, const KernelInfo& kernel);

}  // namespace heddle::compiler::checking
