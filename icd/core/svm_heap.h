// A context's shared virtual memory. It is host memory, and kernels that use it run on the CPU.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>

#include "compiler/kernel_info.h"
#include "runtime/host_block.h"

namespace heddle::icd {

class SvmHeap {
 public:
  // `alignment` is a power of two. Throws std::bad_alloc.
  void* allocate(std::size_t bytes, std::size_t alignment);
  // False if `start` is not what allocate gave.
  bool free(const void* start);

  // How many bytes there are from `pointer` to the end of its allocation, if it lies in one.
  std::optional<std::size_t> bytes_from(const void* pointer) const;
  // What a kernel may use around it: that allocation, or all memory if it lies in none.
  compiler::Bounds bounds_of(const void* pointer) const;

 private:
  struct Allocation {
    runtime::HostBlock block;
    std::size_t bytes;
  };

  std::optional<compiler::Bounds> find(const void* pointer) const;

  mutable std::mutex mutex_;  // Guards allocations_.
  std::map<const std::byte*, Allocation> allocations_;
};

}  // namespace heddle::icd
