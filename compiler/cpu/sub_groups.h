// Decides whether each pack of a kernel must be one of its sub-groups.
//
// It must in a kernel that uses sub-groups, work-group collectives or lock step, even under HEDDLE_SIMD=none. A shuffle
// or a step of a reduction is then a vector instruction or two. Packs follow the linear id, so they are quickest when a
// group has one row, or rows that are whole sub-groups.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/cpu/pipeline.h"

namespace heddle::compiler {

// Takes an entry (see make_entry). If packs are to be sub-groups, it says so in the specialisation, the hints and the
// reason of `prepared`. If not, it leaves no primitive of sub-groups.
void plan_sub_groups(llvm::Function& entry, const KernelInfo& kernel, SimdLimit simd, PreparedKernel& prepared);

}  // namespace heddle::compiler
