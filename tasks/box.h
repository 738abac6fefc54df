// Boxes of elements. A box costs the same however many rows it has.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "support/range.h"

namespace heddle::tasks {

using Box = std::array<Range, 3>;  // Planes, rows, columns.

inline std::uint64_t volume(const Box& box) { return box[0].size() * box[1].size() * box[2].size(); }

// Whether each begins before the other ends, along every axis. That is to overlap, if neither is empty.
inline bool overlap(const Box& a, const Box& b) {
  for (std::size_t axis = a.size(); axis-- > 0;)
    if (a[axis].begin >= b[axis].end || b[axis].begin >= a[axis].end) return false;
  return true;
}

inline bool contains(const Box& outer, const Box& inner) {
  for (std::size_t axis = outer.size(); axis-- > 0;)
    if (inner[axis].begin < outer[axis].begin || inner[axis].end > outer[axis].end) return false;
  return true;
}

}  // namespace heddle::tasks
