// Memory that is set aside for when there is no other.
//
// The runtime cannot stop halfway through changing its graph, nor LLVM through most things. So an allocation of this
// library's that fails gives up the reserve and tries again, and nothing new is begun until the reserve is renewed.
#pragma once

namespace heddle {

// Throws std::bad_alloc if it is spent and cannot be renewed.
void require_memory_reserve();

}  // namespace heddle
