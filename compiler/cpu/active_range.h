// The part of a row in which work-items get past the tests that a kernel starts with.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/cpu/variant.h"

namespace heddle::compiler {

// Makes a function with the work-item's parameters, and last a count of work-items from that one on along its row. It
// returns two offsets from the first: those before the one, and from the other on, do nothing. Null if no test tells.
llvm::Function* make_active_range(llvm::Function& work_item, const Specialisation& specialisation);

}  // namespace heddle::compiler
