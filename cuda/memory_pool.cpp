#include "cuda/memory_pool.h"

#include <algorithm>

namespace heddle::cuda {

std::optional<CUdeviceptr> MemoryPool::allocate(std::size_t bytes) {
  context_.require_intact();
  bytes = std::max<std::size_t>(bytes, 1);
  if (const auto spare = take_spare(bytes)) return spare;
  // Spare blocks must not take what the driver needs for code and local memory.
  trim(held_bytes_ + bytes > capacity_ - capacity_ / 8 ? 0 : capacity_ / 4);
  if (const auto fresh = take_new(bytes)) return fresh;
  trim(0);
  return take_new(bytes);
}

void MemoryPool::free(CUdeviceptr address) {
  const std::scoped_lock lock(mutex_);
  const std::size_t bytes = used_.extract(address).mapped();
  spares_.emplace(bytes, address);
  spare_bytes_ += bytes;
}

std::optional<CUdeviceptr> MemoryPool::take_spare(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto found = spares_.lower_bound(bytes);
  if (found == spares_.end() || found->first - bytes > bytes / 8) return std::nullopt;
  const auto [size, address] = *found;
  spares_.erase(found);
  spare_bytes_ -= size;
  used_.emplace(address, size);
  return address;
}

std::optional<CUdeviceptr> MemoryPool::take_new(std::size_t bytes) {
  CUdeviceptr address = 0;
  try {
    context_.call(&Driver::allocate, &address, bytes);
  } catch (const DriverError& error) {
    if (error.result() != CUDA_ERROR_OUT_OF_MEMORY) throw;
    return std::nullopt;
  }
  held_bytes_ += bytes;
  const std::scoped_lock lock(mutex_);
  used_.emplace(address, bytes);
  return address;
}

void MemoryPool::trim(std::size_t kept_bytes) {
  for (std::unique_lock lock(mutex_); spare_bytes_ > kept_bytes; lock.lock()) {
    const auto largest = spares_.extract(std::prev(spares_.end()));
    spare_bytes_ -= largest.key();
    held_bytes_ -= largest.key();
    lock.unlock();
    context_.call(&Driver::free, largest.mapped());
  }
}

}  // namespace heddle::cuda
