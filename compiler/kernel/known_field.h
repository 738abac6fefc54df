// Integers in the launch block that code may be specialised on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace heddle::compiler {

struct BlockField {
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;

  std::uint64_t value_in(const std::byte* block) const {
    std::uint64_t value = 0;
    std::memcpy(&value, block + offset, bytes);
    return value;
  }
  bool operator==(const BlockField&) const = default;
};

struct KnownField {
  BlockField field;
  std::uint64_t value = 0;

  bool is_in(std::span<const std::byte> block) const { return field.value_in(block.data()) == value; }
  bool operator==(const KnownField&) const = default;
};

}  // namespace heddle::compiler
