// A GPU's memory. Freed blocks are kept for reuse, since cuMemAlloc is slow and cuMemFree may wait for the device.
#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "cuda/context.h"

namespace heddle::cuda {

class MemoryPool {
 public:
  MemoryPool(Context& context, std::size_t capacity) : context_(context), capacity_(capacity) {}

  std::optional<CUdeviceptr> allocate(std::size_t bytes);  // Nothing if the memory is full.
  void free(CUdeviceptr address);                          // From any thread. Does not call the driver.

 private:
  std::optional<CUdeviceptr> take_spare(std::size_t bytes);
  std::optional<CUdeviceptr> take_new(std::size_t bytes);
  void trim(std::size_t kept_bytes);

  Context& context_;
  const std::size_t capacity_;
  std::mutex mutex_;  // Guards the rest.
  std::unordered_map<CUdeviceptr, std::size_t> used_;
  std::multimap<std::size_t, CUdeviceptr> spares_;
  std::size_t spare_bytes_ = 0;
  std::atomic<std::size_t> held_bytes_ = 0;  // Used or spare.
};

}  // namespace heddle::cuda
