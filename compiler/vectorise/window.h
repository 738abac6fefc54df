// Loads whose lanes lie close together, though not evenly, as at `i ^ j`, `i / 2` or `(int)(x * 0.6f)`. Two registers'
// worth of memory is loaded whole, and each lane picks from that: several times quicker than a gather.
//
// That may read past a buffer's end, but never past the page.
#pragma once

#include "compiler/vectorise/pack.h"

namespace heddle::compiler {

// The loads of a scalar function for which it is worth testing that.
llvm::DenseSet<const llvm::Value*> choose_window_loads(const llvm::Function& function, const Divergence& divergence,
                                                       const SimdHardware& hardware);

// For one of those. `otherwise` builds the load for a pack whose lanes lie further apart.
Components load_from_window(Pack& pack, llvm::LoadInst& load, llvm::function_ref<Components()> otherwise);

}  // namespace heddle::compiler
