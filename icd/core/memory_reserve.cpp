#include "icd/core/memory_reserve.h"

#include <atomic>
#include <cstdlib>
#include <new>

namespace heddle::icd {
namespace {

// It is never touched, and so takes only address space.
constexpr std::size_t reserve_bytes = std::size_t{16} << 20;

std::atomic<void*> reserve = nullptr;

template <class Allocate>
void* with_reserve(Allocate allocate) {
  try {
    return allocate();
  } catch (const std::bad_alloc&) {
    std::free(reserve.exchange(nullptr));
  }
  return allocate();
}

}  // namespace

void require_memory_reserve() {
  if (reserve.load(std::memory_order_relaxed)) [[likely]]
    return;
  void* renewed = std::malloc(reserve_bytes);
  if (!renewed) throw std::bad_alloc();
  if (void* none = nullptr; !reserve.compare_exchange_strong(none, renewed)) std::free(renewed);
}

}  // namespace heddle::icd

// The linker's --wrap sends the library's calls of operator new here, and names the process's own __real_.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

void* __real__Znwm(std::size_t bytes);
void* __real__ZnwmSt11align_val_t(std::size_t bytes, std::align_val_t alignment);

void* __wrap__Znwm(std::size_t bytes) {
  return heddle::icd::with_reserve([=] { return __real__Znwm(bytes); });
}

void* __wrap__ZnwmSt11align_val_t(std::size_t bytes, std::align_val_t alignment) {
  return heddle::icd::with_reserve([=] { return __real__ZnwmSt11align_val_t(bytes, alignment); });
}
}
// NOLINTEND(bugprone-reserved-identifier)
