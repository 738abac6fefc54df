// Finds the kernels whose work-items may wait for each other, or for the host, through memory.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>

namespace heddle::compiler {

// Marks a function that ends whatever other work-items do, though it has atomics.
inline constexpr llvm::StringLiteral lock_free_attribute = "heddle-lock-free";

// Whether it, or another function of its module, has a loop that may take a lock or poll a flag.
bool may_wait_for_other_items(const llvm::Function& work_item, const llvm::LoopInfo& loops);

// Those of them that do nothing but ask one place again, for a lock or a flag; each comes before those that it leads
// to. A compare-and-swap that is retried with what it found is not such a loop.
llvm::SmallSetVector<const llvm::Loop*, 4> spinning_loops(llvm::Function& work_item, const llvm::LoopInfo& loops);

}  // namespace heddle::compiler
