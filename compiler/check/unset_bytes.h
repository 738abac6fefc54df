// Which bytes of a thread's local and private memory are uninitialised.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "compiler/check/calls.h"

namespace heddle::compiler::checking {

// Offsets count from the start of local memory. It grows only as far as a byte has ever been uninitialised.
class UnsetBytes {
 public:
  // The origin of local memory that nothing has written or read. Its reader knows the variable's name.
  static constexpr Origin fresh = 0xFFFF;

  static Origin once_read(Origin origin, Text variable, Text line) {
    if (origin == fresh)
      origin = static_cast<Origin>(variable);
    else if (origin == 0 || origin >> read_shift != 0)
      return origin;
    return origin | static_cast<Origin>(line) << read_shift;
  }

  // May be short: the rest are initialised.
  std::span<Origin> at(std::uint64_t offset, std::uint64_t bytes) {
    if (offset >= origins_.size()) return {};
    return std::span(origins_).subspan(offset, std::min<std::uint64_t>(bytes, origins_.size() - offset));
  }

  std::span<Origin> all_at(std::uint64_t offset, std::uint64_t bytes) {
    if (origins_.size() < offset + bytes) origins_.resize(offset + bytes);
    return at(offset, bytes);
  }

  void fill(std::uint64_t offset, std::uint64_t bytes, Origin origin) {
    std::ranges::fill(origin == 0 ? at(offset, bytes) : all_at(offset, bytes), origin);
  }

 private:
  std::vector<Origin> origins_;
};

}  // namespace heddle::compiler::checking
