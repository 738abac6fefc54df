// Rounding of sizes and counts, and digests of them.
#pragma once

#include <cstdint>

namespace heddle {

constexpr std::uint64_t divide_up(std::uint64_t value, std::uint64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

// Adds a number to a digest, which is the same in every run.
constexpr std::uint64_t mix(std::uint64_t digest, std::uint64_t value) {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  return (digest + value) * golden_ratio;
}

}  // namespace heddle
