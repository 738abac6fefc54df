// Indices and pointers that every work-item of a group steps alike, in a loop with a barrier.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// Writes each as its first value plus an offset, which the group can carry once. The first value can mostly be computed
// again after a barrier, and then keeps its stride. The function is canonical.
void share_counters(llvm::Function& work_item);

}  // namespace heddle::compiler
