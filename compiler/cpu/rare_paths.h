// Work that only the unlikely side of a test needs, such as every lane's address where a stride does not hold.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// Moves what only one side of a branch needs to that side. LLVM's `sink` would also move a chain of sums past all the
// tests of its loads, whose results would then wait on the stack. Every block is reachable.
void sink_into_branches(llvm::Function& function);

// Computes a vector that only a few rare blocks use in each of them.
void sink_into_rare_paths(llvm::Function& function);

// Makes rare calls of the host's functions by a convention in which the callee saves the SIMD registers. Otherwise a
// loop keeps its values on the stack on every turn. That convention covers registers of up to 256 bits.
void spare_registers_in_rare_calls(llvm::Function& function);

}  // namespace heddle::compiler
