// Runs sub-groups as wide as a warp on the CPU, so that it can take a kernel that was built for a device with a GPU.
#pragma once

#include <llvm/IR/Function.h>

#include <cstdint>

namespace heddle::compiler {

// Replaces the primitives of sub-groups in an entry (see make_entry) by work-group barriers, which all work-items pass
// together. Gives the scratch bytes that the code uses after the group's local memory, or 0 if there was nothing to do.
// The work-items must then run one at a time.
std::uint64_t emulate_sub_groups(llvm::Function& entry);

}  // namespace heddle::compiler
