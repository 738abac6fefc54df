// Wins back, by checks at the launch, the speed that wrapping arithmetic would cost. LLVM turns `a[i * n + k]` into a
// pointer that steps, and the vectoriser makes it one wide access with no test, only if the index cannot overflow.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/kernel/interval_program.h"

namespace heddle::compiler {

// Takes an entry (see make_entry), and marks as free of signed overflow the arithmetic of indices that depend only on
// ids, sizes, arguments and loop counters. The code is then right only for launches that pass the checks.
IntervalProgram prove_indices(llvm::Function& entry);

}  // namespace heddle::compiler
