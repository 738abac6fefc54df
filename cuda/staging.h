// Transfers between host memory and a GPU. Pageable memory passes through pinned buffers: the driver's own
// "asynchronous" copies of it may block, or may read it after they return.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <optional>

#include "cuda/context.h"
#include "runtime/backend/box_copier.h"
#include "support/serial_thread.h"

namespace heddle::cuda {

// Has a stream of its own, and is used for one direction by one thread at a time. While the link carries one chunk, the
// CPU copies the next. No copy is in flight when a call returns or throws.
class Staging {
 public:
  using Ranges = std::span<const Range>;

  explicit Staging(Context& context);

  // The ranges are offsets from both `from` and `to`.
  void upload(const std::byte* from, CUdeviceptr to, Ranges ranges);
  void download(CUdeviceptr from, std::byte* to, Ranges ranges);
  void fetch(Context& other, CUdeviceptr from, CUdeviceptr to, Ranges ranges);  // From another GPU.
  void copy(const runtime::BoxPlace& from, const runtime::BoxPlace& to, runtime::BoxSize size);

 private:
  enum class Direction { upload, download };

  // Rows of equal length, at even distances on each side.
  struct Rows {
    std::byte* host;
    CUdeviceptr device;
    std::size_t bytes;
    std::size_t count = 1;
    std::size_t host_pitch = 0;
    std::size_t device_pitch = 0;
  };

  struct Slot {
    std::byte* memory;
    CUevent copied;
  };

  using Chunk = std::vector<Rows>;

  static std::vector<Chunk> into_chunks(std::span<const Rows> all);
  void move(Direction direction, std::byte* host, CUdeviceptr device, Ranges ranges);
  void move(Direction direction, std::span<const Rows> all);
  void ask(Direction direction, const Rows& rows, std::byte* pinned, std::size_t pinned_pitch);
  void pack(Direction direction, const Chunk& chunk, std::byte* pinned);
  void copy_bytes(const std::byte* from, std::byte* to, std::size_t bytes);
  void run_to_end(const std::function<void()>& copies);
  void leave_none_in_flight(const std::function<void()>& copies);
  Slot& slot(std::size_t turn) { return slots_[turn % slots_.size()]; }

  Context& context_;
  CUstream stream_;
  CUevent ended_;
  std::array<Slot, 3> slots_{};
  std::optional<std::deque<SerialThread>> helpers_;  // Made for the first large chunk.
};

}  // namespace heddle::cuda
