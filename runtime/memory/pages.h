// The system gives memory its pages only as they are first written, which can take longer than a kernel does.
#pragma once

#include <cstddef>
#include <span>

namespace heddle::runtime {

// Judged by its last byte, since arrays are filled from the front. The bytes are not empty.
bool lacks_pages(std::span<std::byte> bytes);

// Changes no byte, and does nothing on a system that cannot do it.
void fault_pages_in(std::span<std::byte> bytes);

}  // namespace heddle::runtime
