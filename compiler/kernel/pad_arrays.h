// A loop often reads one element too many before it tests its index, as an insertion sort does.
#pragma once

#include <llvm/IR/Module.h>

namespace heddle::compiler {

// For optimised code. Each puts unused bytes on both sides of arrays, so that such a read cannot fault.
void pad_tables(llvm::Module& module);
void pad_private_arrays(llvm::Module& module);  // The CPU's frames have margins of their own.

}  // namespace heddle::compiler
