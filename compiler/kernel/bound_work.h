// How long a work-item can run at most. Past launches cannot tell: a loop's length may come from an argument or from
// data.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/kernel/interval_program.h"

namespace heddle::compiler {

// Takes an entry (see make_entry). The program's highest value is a number of instructions.
IntervalProgram bound_work(llvm::Function& entry);

}  // namespace heddle::compiler
