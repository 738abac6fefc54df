// Half-open ranges of bytes: offsets in a handle, or host addresses.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace heddle {

struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  std::uint64_t size() const { return end - begin; }
  bool empty() const { return begin == end; }
  friend bool operator==(Range, Range) = default;
};

inline bool contains(Range outer, Range inner) { return outer.begin <= inner.begin && inner.end <= outer.end; }
inline bool overlap(Range one, Range other) { return std::max(one.begin, other.begin) < std::min(one.end, other.end); }
inline Range hull(Range one, Range other) { return {std::min(one.begin, other.begin), std::max(one.end, other.end)}; }

// Joins it to the last, if they meet.
inline void append(std::vector<Range>& ranges, Range range) {
  if (!ranges.empty() && ranges.back().end == range.begin)
    ranges.back().end = range.end;
  else
    ranges.push_back(range);
}

}  // namespace heddle
