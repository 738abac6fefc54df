// Lets the lanes of a sub-group take a spin lock, though they must run in one pack.
#pragma once

#include <llvm/IR/Function.h>

#include <cstdint>

namespace heddle::compiler {

// Takes an entry (see make_entry). From each loop that spins, up to the next barrier or function of the sub-group, its
// lanes will run one after another. Otherwise the lane that has the lock would wait for those that spin.
void take_turns_at_locks(llvm::Function& entry, std::uint32_t sub_group_size);

}  // namespace heddle::compiler
