// Chooses how many work-items go in a pack.
#pragma once

#include <llvm/IR/Function.h>

#include <string>

#include "compiler/vectorise/hardware.h"

namespace heddle::compiler {

struct Widths {
  llvm::SmallVector<unsigned, 4> lanes;  // The likeliest to be quickest, then up to three that may beat it.
  std::string reason;                    // For the first.
  double fitting = 1;                    // How many packs of one register's width the registers hold in its loops.
};

// `function` is canonical, and has its vector types split and no variables in memory. If it `is_hot`, code that
// takes longer to compile is worth having.
Widths choose_widths(llvm::Function& function, const SimdHardware& hardware, bool always_vectorise,
                     bool is_hot = false);

// A work-item that computes with vector types has SIMD work of its own. `original` still has those types.
void allow_for_vector_types(const llvm::Function& original, const SimdHardware& hardware, Widths& widths);

}  // namespace heddle::compiler
