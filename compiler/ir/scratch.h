// What CPU code may assume of the scratch memory that holds a thread's local and private variables.
#pragma once

#include <cstdint>

namespace heddle::compiler {

// Unused bytes on each side of the local memory, and of the private. Idle lanes may read them, and write them back.
inline constexpr std::uint64_t scratch_margin_bytes = 256;

}  // namespace heddle::compiler
