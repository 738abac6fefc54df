// Host memory for bulk data.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <utility>

namespace heddle::runtime {

// Uninitialised, and aligned for any OpenCL type. Large blocks ask for huge pages, and start at staggered addresses
// so that arrays of one size do not compete for the same cache sets.
class HostBlock {
 public:
  static constexpr std::size_t alignment = 128;

  // Has `place` called with the fresh pages of each later block of 2 MiB or more. It is never destroyed.
  static void place_large_blocks(std::function<void(std::span<std::byte>)> place);

  // A large block is kept for a while after its release, as a spare for the next of about its size.
  static bool is_large(std::size_t bytes);
  static bool has_spare(std::size_t bytes);

  HostBlock() = default;
  explicit HostBlock(std::size_t bytes);  // Throws std::bad_alloc.
  HostBlock(HostBlock&& other) noexcept { swap(other); }
  HostBlock& operator=(HostBlock other) noexcept {
    swap(other);
    return *this;
  }
  ~HostBlock();

  std::byte* data() const { return data_; }
  std::size_t size() const { return size_; }

 private:
  void swap(HostBlock& other) noexcept {
    std::swap(allocation_, other.allocation_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  std::byte* allocation_ = nullptr;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace heddle::runtime
