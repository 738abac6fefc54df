// Memory that is set aside for when there is no other.
//
// The runtime cannot stop halfway through changing its graph, nor LLVM through most things. So an allocation of this
// library's that fails gives up the reserve and tries again, and nothing new is begun until the reserve is renewed.
#pragma once

#include <new>

namespace heddle {

// Throws std::bad_alloc if it is spent and cannot be renewed.
void require_memory_reserve();

void spend_memory_reserve();

// What `allocate` gives, at the second try if the first fails.
template <class Allocate>
void* with_reserve(Allocate allocate) {
  try {
    if (void* memory = allocate()) return memory;
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the same as null.
  }
  spend_memory_reserve();
  return allocate();
}

}  // namespace heddle
