// Work that only the unlikely side of a test needs, such as every lane's address where a stride does not hold.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// Computes such vectors in each of the blocks that use them. LLVM moves an instruction only if there is one such block.
void sink_into_rare_paths(llvm::Function& function);

// Makes rare calls of the host's functions by a convention in which the callee saves the SIMD registers. Otherwise a
// loop keeps its values on the stack on every turn. That convention covers registers of up to 256 bits.
void spare_registers_in_rare_calls(llvm::Function& function);

}  // namespace heddle::compiler
