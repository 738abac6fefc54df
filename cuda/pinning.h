// Host memory that GPUs read and write in place, with no staging.
#pragma once

#include <memory>
#include <span>

#include "cuda/context.h"

namespace heddle::cuda {

// While one of these lives, its memory may be pinned. That is slow, so it waits for the first transfer: a program whose
// work stays on the CPU pays nothing. No transfer may be using the memory when it is destroyed.
class Pinnable {
 public:
  explicit Pinnable(std::span<std::byte> memory);
  Pinnable(const Pinnable&) = delete;
  ~Pinnable();

  // Whether these bytes are pinned, or now could be.
  static bool pin(Context& context, const std::byte* start, std::size_t bytes);

 private:
  const std::span<std::byte> memory_;
  bool has_been_tried_ = false;
  Context* pinned_by_ = nullptr;
};

}  // namespace heddle::cuda
