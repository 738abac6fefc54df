#include "support/memory_reserve.h"

#include <atomic>
#include <cstdlib>
#include <new>

namespace heddle {
namespace {

// It is never touched, and so takes only address space.
constexpr std::size_t reserve_bytes = std::size_t{16} << 20;

std::atomic<void*> reserve = nullptr;

template <auto allocate, class... Arguments>
void* with_reserve(const Arguments&... arguments) {
  try {
    if (void* memory = allocate(arguments...)) return memory;
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the same as null.
  }
  std::free(reserve.exchange(nullptr));
  return allocate(arguments...);
}

}  // namespace

void require_memory_reserve() {
  if (reserve.load(std::memory_order_relaxed)) [[likely]]
    return;
  void* renewed = std::malloc(reserve_bytes);
  if (!renewed) throw std::bad_alloc();
  if (void* none = nullptr; !reserve.compare_exchange_strong(none, renewed)) std::free(renewed);
}

}  // namespace heddle

// The linker's --wrap sends the library's calls of malloc and operator new here. __real_ is the process's own.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

void* __real_malloc(std::size_t);
void* __real__Znwm(std::size_t);
void* __real__ZnwmSt11align_val_t(std::size_t, std::align_val_t);
void* __real__ZnwmSt11align_val_tRKSt9nothrow_t(std::size_t, std::align_val_t, const std::nothrow_t&);

void* __wrap_malloc(std::size_t bytes) { return heddle::with_reserve<__real_malloc>(bytes); }
void* __wrap__Znwm(std::size_t bytes) { return heddle::with_reserve<__real__Znwm>(bytes); }
void* __wrap__ZnwmSt11align_val_t(std::size_t bytes, std::align_val_t alignment) {
  return heddle::with_reserve<__real__ZnwmSt11align_val_t>(bytes, alignment);
}
void* __wrap__ZnwmSt11align_val_tRKSt9nothrow_t(std::size_t bytes, std::align_val_t alignment,
                                                const std::nothrow_t& tag) {
  return heddle::with_reserve<__real__ZnwmSt11align_val_tRKSt9nothrow_t>(bytes, alignment, tag);
}
}
// NOLINTEND(bugprone-reserved-identifier)
