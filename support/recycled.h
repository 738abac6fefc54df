// Memory for the small objects that each task makes and drops, so that a stream of tasks does not use the heap.
#pragma once

#include <cstddef>

namespace heddle {

// A base class. Any thread may free what another has allocated. Objects of over 2 KiB come from the heap, and none may
// be over-aligned.
struct Recycled {
  static void* operator new(std::size_t bytes);
  static void operator delete(void* object, std::size_t bytes) noexcept;
};

// The same for containers.
template <class T>
struct Recycler {
  using value_type = T;

  Recycler() = default;
  template <class Other>
  Recycler(const Recycler<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    static_assert(alignof(T) <= alignof(std::max_align_t));
    return static_cast<T*>(Recycled::operator new(count * sizeof(T)));
  }
  void deallocate(T* values, std::size_t count) { Recycled::operator delete(values, count * sizeof(T)); }
  bool operator==(const Recycler&) const = default;
};

}  // namespace heddle
