// Half-open ranges of bytes: offsets in a handle, or host addresses.
#pragma once

#include <cstdint>

namespace heddle {

struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  std::uint64_t size() const { return end - begin; }
  bool empty() const { return begin == end; }
  friend bool operator==(Range, Range) = default;
};

}  // namespace heddle
