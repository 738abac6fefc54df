#include "icd/core/svm_heap.h"

#include <memory>

namespace heddle::icd {

void* SvmHeap::allocate(std::size_t bytes, std::size_t alignment) {
  std::size_t room = bytes + (alignment > runtime::HostBlock::alignment ? alignment : 0);
  runtime::HostBlock block(room);
  void* start = block.data();
  std::align(alignment, bytes, start, room);
  const std::lock_guard lock(mutex_);
  allocations_.emplace(static_cast<const std::byte*>(start), Allocation{std::move(block), bytes});
  return start;
}

bool SvmHeap::free(const void* start) {
  const std::lock_guard lock(mutex_);
  return allocations_.erase(static_cast<const std::byte*>(start)) != 0;
}

std::optional<std::size_t> SvmHeap::bytes_from(const void* pointer) const {
  const std::optional<compiler::Bounds> bounds = find(pointer);
  return bounds ? std::optional(bounds->after) : std::nullopt;
}

compiler::Bounds SvmHeap::bounds_of(const void* pointer) const {
  return find(pointer).value_or(compiler::Bounds::all_around(pointer));
}

std::optional<compiler::Bounds> SvmHeap::find(const void* pointer) const {
  const auto* byte = static_cast<const std::byte*>(pointer);
  const std::lock_guard lock(mutex_);
  const auto after = allocations_.upper_bound(byte);
  if (after == allocations_.begin()) return std::nullopt;
  const auto& [start, allocation] = *std::prev(after);
  const auto offset = static_cast<std::size_t>(byte - start);
  return offset < allocation.bytes ? std::optional(compiler::Bounds{offset, allocation.bytes - offset}) : std::nullopt;
}

}  // namespace heddle::icd
