// The bytes that some work-groups of a launch may touch through the kernel's pointer arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "compiler/launch_block.h"

namespace heddle::compiler {

// In each dimension, the work-groups from `first` up to but not including `end`.
struct Groups {
  Extent first{};
  Extent end{};
};

struct ArgumentAccess {
  enum class Kind : std::uint8_t {
    read,
    write,      // Any of the bytes, or none.
    overwrite,  // Every byte. Such a range also lies within those of kind `write`.
  };
  static constexpr std::uint64_t no_end = std::numeric_limits<std::uint64_t>::max();

  std::uint32_t argument = 0;  // An index into KernelInfo::arguments.
  Kind kind = Kind::read;
  // From the buffer's start. Bytes before it are left out; the end may lie beyond the buffer's.
  std::uint64_t begin = 0;
  std::uint64_t end = no_end;

  bool operator==(const ArgumentAccess&) const = default;
};

// For each argument, how far into its buffer it points. Those that are left out point to the start.
using PointerOffsets = std::span<const std::uint64_t>;

// A `block` is a launch block, whose addresses need not be filled in. Any thread may call these functions.
class Footprint {
 public:
  virtual ~Footprint() = default;

  // Whether its work-groups can run apart: it has no global atomic or volatile access, no device-scope fence, no printf
  // and no program-scope variable.
  virtual bool is_divisible() const = 0;

  // Covers every global or constant pointer and every image. `groups` is not empty, and nor is any of the ranges.
  virtual std::vector<ArgumentAccess> accesses(std::span<const std::byte> block, const Groups& groups,
                                               PointerOffsets offsets = {}) const = 0;
  // The same without the overwrites. It is quicker, but is not remembered for the next such launch.
  virtual std::vector<ArgumentAccess> possible_accesses(std::span<const std::byte> block, const Groups& groups,
                                                        PointerOffsets offsets = {}) const = 0;
  // Of one length for a kernel. Its launches with equal keys and offsets have the same range and the same accesses.
  virtual std::string key(std::span<const std::byte> block) const = 0;

  // A digest of the arguments that decide how long its loops run.
  virtual std::uint64_t loop_digest(std::span<const std::byte> block) const = 0;
};

// Is told of each access that CPU code is about to make outside private and local memory.
class AccessWatcher {
 public:
  virtual void touch(std::uintptr_t address, std::uint64_t bytes, bool writes) noexcept = 0;

 protected:
  ~AccessWatcher() = default;
};

}  // namespace heddle::compiler
