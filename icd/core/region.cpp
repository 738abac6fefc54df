#include "icd/core/region.h"

#include <algorithm>

namespace heddle::icd {
namespace {

std::uintptr_t address(Location location) { return reinterpret_cast<std::uintptr_t>(location.host()); }

// Only the last row of the region that starts before `end` can reach furthest into [begin, end).
bool touches(const Region& region, std::uintptr_t begin, std::uintptr_t end) {
  const std::uintptr_t start = address(region.start);
  if (end <= start) return false;
  const std::size_t last = end - 1 - start;
  const std::size_t z = std::min(last / region.pitches.slice, region.size[2] - 1);
  const std::size_t y = std::min((last - z * region.pitches.slice) / region.pitches.row, region.size[1] - 1);
  return start + region.pitches.offset({region.size[0], y, z}) > begin;
}

}  // namespace

std::size_t multiply_add(std::size_t a, std::size_t b, std::size_t c) {
  std::size_t result = 0;
  const bool overflows = __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
  require(!overflows, CL_INVALID_VALUE, "{} * {} + {} bytes do not fit in memory", a, b, c);
  return result;
}

Pitches checked_pitches(Pitches given, const BoxSize& size, cl_int code) {
  const std::size_t row = given.row != 0 ? given.row : size[0];
  require(row >= size[0], code, "row pitch {} is less than a row's {} bytes", row, size[0]);
  const std::size_t tightest = multiply_add(row, size[1]);
  const std::size_t slice = given.slice != 0 ? given.slice : tightest;
  require(slice >= tightest, code, "slice pitch {} is less than {} rows of {} bytes", slice, size[1], row);
  return {row, slice};
}

bool overlap(Slice a, Slice b) {
  return std::max(address(a.start), address(b.start)) <
         std::min(address(a.start) + a.bytes, address(b.start) + b.bytes);
}

bool overlap(const Region& a, const Region& b) {
  if (!overlap(a.span(), b.span())) return false;
  for (std::size_t z = 0; z < a.size[2]; ++z)
    for (std::size_t y = 0; y < a.size[1]; ++y) {
      const std::uintptr_t row = address(a.start) + a.pitches.offset({0, y, z});
      if (touches(b, row, row + a.size[0])) return true;
    }
  return false;
}

}  // namespace heddle::icd
