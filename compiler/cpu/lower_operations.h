// Replaces operations, scalar or widened, by what is safe and quick on the CPU.
#pragma once

#include <llvm/IR/Module.h>

#include "compiler/vectorise/hardware.h"

namespace heddle::compiler {

// Before any optimisation. A type's alignment is not trusted: programs cast pointers freely, and wrap memory from
// malloc.
void forget_alignments(llvm::Module& module);

// After widening:
//  - Integer division cannot trap, whatever a work-item or an idle lane divides by. Vectors divide as doubles
//    where that is exact.
//  - Floats become integers by plain conversions and selects.
//  - Atomics on local memory are plain accesses, since one thread runs the whole group.
//  - Reciprocal square roots use the processor's estimate, where the accuracy asked for allows it.
void lower_operations(llvm::Module& module, const SimdHardware& hardware);

}  // namespace heddle::compiler
