// Finds the kernels whose work-items may wait for each other, or for the host, through memory.
#pragma once

#include <llvm/Analysis/LoopInfo.h>

namespace heddle::compiler {

// Whether it, or another function of its module, has a loop that may take a lock or poll a flag.
bool may_wait_for_other_items(const llvm::Function& work_item, const llvm::LoopInfo& loops);

}  // namespace heddle::compiler
