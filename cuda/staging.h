// Transfers between pageable host memory and a GPU, through pinned buffers. The driver's own "asynchronous" copies of
// pageable memory may block, or may read it after they return.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "cuda/context.h"

namespace heddle::cuda {

// Has a stream of its own, and is used for one direction by one thread at a time. While the link carries one chunk, the
// CPU copies the next.
class Staging {
 public:
  explicit Staging(Context& context);

  // What is queued on `consumer` afterwards sees the bytes.
  void upload(std::span<const std::byte> from, CUdeviceptr to, CUstream consumer);
  // Blocks.
  void download(CUdeviceptr from, std::span<std::byte> to);

 private:
  static constexpr std::size_t chunk_bytes = std::size_t{2} << 20;
  static constexpr std::size_t slot_count = 3;

  struct Slot {
    std::byte* memory;
    CUevent copied;
  };

  Slot& slot(std::size_t turn) { return slots_[turn % slot_count]; }
  void upload_chunks(std::span<const std::byte> from, CUdeviceptr to, CUstream consumer);

  Context& context_;
  CUstream stream_;
  std::array<Slot, slot_count> slots_{};
  std::size_t uploads_ = 0;
};

}  // namespace heddle::cuda
