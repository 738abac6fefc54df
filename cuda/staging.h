// Transfers between pageable host memory and a GPU, through pinned buffers. The driver's own "asynchronous" copies of
// pageable memory may block, or may read it after they return.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>

#include "cuda/context.h"
#include "support/range.h"

namespace heddle::cuda {

// Has a stream of its own, and is used for one direction by one thread at a time. While the link carries one chunk, the
// CPU copies the next.
class Staging {
 public:
  using Ranges = std::span<const Range>;

  explicit Staging(Context& context);

  // The ranges are offsets from both `from` and `to`. No copy is in flight when these return or throw.
  void upload(const std::byte* from, CUdeviceptr to, Ranges ranges);
  void download(CUdeviceptr from, std::byte* to, Ranges ranges);
  // From another GPU, with no staging.
  void fetch(Context& other, CUdeviceptr from, CUdeviceptr to, Ranges ranges);

 private:
  static constexpr std::size_t chunk_bytes = std::size_t{2} << 20;
  static constexpr std::size_t slot_count = 3;

  struct Slot {
    std::byte* memory;
    CUevent copied;
  };

  Slot& slot(std::size_t turn) { return slots_[turn % slot_count]; }
  void leave_none_in_flight(const std::function<void()>& copy);

  Context& context_;
  CUstream stream_;
  std::array<Slot, slot_count> slots_{};
};

}  // namespace heddle::cuda
