// Widens the primitives of sub-groups, in a pack that is one sub-group.
#pragma once

#include <llvm/IR/Instructions.h>

#include "compiler/vectorise/pack.h"

namespace heddle::compiler {

// The pack may have fewer lanes than a sub-group could have work-items, if its group is that small.
PackValue widen_across_lanes(Pack& pack, llvm::CallInst& primitive);

}  // namespace heddle::compiler
