// The loops of one work-item, where it runs alone: programs for a CPU often give a few work-items a long loop each.
#pragma once

#include <llvm/IR/Function.h>
#include <llvm/Target/TargetMachine.h>

#include "compiler/cpu/tuning_hints.h"

namespace heddle::compiler {

// The function is canonical (see canonicalise).
Loops classify_loops(llvm::Function& work_item);

// Runs several turns at once where that changes no result. So a sum of floats stays in order, unless maths is relaxed.
void vectorise_loops(llvm::Function& work_item, llvm::TargetMachine& machine);

// Keeps in a register what a loop reads and writes at one address, as in `out[i] += ...`, if nothing else in the loop
// can reach it.
void promote_accumulators(llvm::Function& work_item, llvm::TargetMachine& machine);

}  // namespace heddle::compiler
