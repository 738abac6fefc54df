// Memory that is set aside for when there is no other.
//
// The runtime cannot stop halfway through changing its graph. So an allocation of this library's that fails gives up
// the reserve and tries again, and no command is then accepted until the reserve can be had again.
#pragma once

namespace heddle::icd {

// Throws std::bad_alloc if it is spent and cannot be renewed.
void require_memory_reserve();

}  // namespace heddle::icd
