// Keeps a sub-group in lock step, for code that leaves out the barriers within a warp.
//
// On the CPU the barriers that it adds only restrain the optimiser. On a GPU they are bar.warp.sync.
#pragma once

#include <llvm/IR/Function.h>

#include <optional>

#include "compiler/kernel_info.h"

namespace heddle::compiler {

// Whether any code that no barrier divides both reads and writes local memory. If not, no rehearsal is needed.
bool mixes_local_reads_and_writes(const llvm::Function& entry);

// Takes an entry (see make_entry). It relies on lock step if it may load volatile memory after storing to such memory
// with no barrier between, or if a rehearsal finds an exchange; but never if it has a loop that spins. Then its local
// and volatile accesses get sub-group barriers between them, so that all lanes make each before any makes the next.
// Gives whether that was done.
bool keep_in_lock_step(llvm::Function& entry, const KernelInfo& kernel, std::optional<Extent> local_size);

}  // namespace heddle::compiler
