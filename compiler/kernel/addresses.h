// Finds the functions whose effects go beyond what their pointer arguments show.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/Module.h>

namespace heddle::compiler {

// For a module whose variables are in registers. Each set leaves out functions that only call such a one.
struct AddressUses {
  explicit AddressUses(const llvm::Module& module);

  using Functions = llvm::DenseSet<const llvm::GlobalValue*>;
  Functions storing;     // They put a buffer's address in global memory.
  Functions following;   // They take an address from global memory or from a plain value.
  Functions seeing;      // They may act on where a buffer lies, and not only on distances and alignments.
  Functions signalling;  // They have atomic or volatile accesses to global memory, or fences for the device.
};

}  // namespace heddle::compiler
