// Makes the function that runs a pack of work-items, one in each SIMD lane, from the one that runs a single item.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/vectorise/divergence.h"
#include "compiler/vectorise/hardware.h"

namespace heddle::compiler {

// `scalar` returns nothing and has no variables in memory; `divergence` is its analysis. The new function has the same
// parameters. If `active_lanes` is one of them, only that many lanes run, from 1 up; if it is null, all do.
llvm::Function& widen(llvm::Function& scalar, const Divergence& divergence, const SimdHardware& hardware,
                      unsigned lanes, llvm::Argument* active_lanes);

}  // namespace heddle::compiler
