// Looks for work-items that pass data through local memory with no barrier between, by trying a sub-group's addresses.
#pragma once

#include <llvm/IR/Function.h>

#include <optional>

#include "compiler/kernel_info.h"

namespace heddle::compiler {

// Follows each work-item of the first sub-group through an entry (see make_entry), with made-up arguments and unknown
// data, for a few turns of each loop. True if one reads a byte that another writes between the same two barriers.
// Without a `local_size`, the group is taken to be that one sub-group.
bool rehearsal_finds_exchange(llvm::Function& entry, const KernelInfo& kernel, std::optional<Extent> local_size);

// Whether it is a barrier of the whole group or of a whole sub-group.
bool is_barrier(const llvm::Instruction& instruction);

}  // namespace heddle::compiler
