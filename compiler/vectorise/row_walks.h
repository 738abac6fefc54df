// Loops in which each work-item walks along a row of its own, as in a product with a row-major matrix or a checksum of
// records. A pack would gather on every turn. Unrolled, each lane loads several turns' data at once.
#pragma once

#include <llvm/IR/Function.h>
#include <llvm/Target/TargetMachine.h>

namespace heddle::compiler {

// Leaves the loads of neighbouring turns a constant apart, for LLVM's load-store vectoriser to join.
void unroll_row_walks(llvm::Function& work_item, llvm::TargetMachine& machine);

}  // namespace heddle::compiler
