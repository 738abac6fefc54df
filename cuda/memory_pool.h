// A GPU's memory. Freed blocks are kept for reuse, since cuMemAlloc is slow and cuMemFree may wait for the device.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "cuda/context.h"

namespace heddle::cuda {

class MemoryPool {
 public:
  MemoryPool(Context& context, std::size_t max_spare_bytes) : context_(context), max_spare_bytes_(max_spare_bytes) {}

  std::optional<CUdeviceptr> allocate(std::size_t bytes);  // Nothing if the memory is full.
  void free(CUdeviceptr address);                          // From any thread. Does not call the driver.

 private:
  std::optional<CUdeviceptr> take_spare(std::size_t bytes);
  std::optional<CUdeviceptr> take_new(std::size_t bytes);
  void trim(std::size_t kept_bytes);

  Context& context_;
  const std::size_t max_spare_bytes_;
  std::mutex mutex_;  // Guards the rest.
  std::unordered_map<CUdeviceptr, std::size_t> used_;
  std::multimap<std::size_t, CUdeviceptr> spares_;
  std::size_t spare_bytes_ = 0;
};

}  // namespace heddle::cuda
