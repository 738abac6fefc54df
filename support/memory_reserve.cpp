#include "support/memory_reserve.h"

#include <atomic>
#include <cstdlib>
#include <new>

namespace heddle {
namespace {

// It is never touched, and so takes only address space.
constexpr std::size_t reserve_bytes = std::size_t{16} << 20;

std::atomic<void*> reserve = nullptr;

}  // namespace

void spend_memory_reserve() { std::free(reserve.exchange(nullptr)); }

void require_memory_reserve() {
  if (reserve.load(std::memory_order_relaxed)) [[likely]]
    return;
  void* renewed = std::malloc(reserve_bytes);
  if (!renewed) throw std::bad_alloc();
  if (void* none = nullptr; !reserve.compare_exchange_strong(none, renewed)) std::free(renewed);
}

}  // namespace heddle

// The linker's --wrap sends the library's calls of malloc and operator new here. __real_ is the process's own.
// The compiler's library has versions of its own, which also count.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

void* __real_malloc(std::size_t);
void* __real__Znwm(std::size_t);
void* __real__ZnwmSt11align_val_t(std::size_t, std::align_val_t);
void* __real__ZnwmSt11align_val_tRKSt9nothrow_t(std::size_t, std::align_val_t, const std::nothrow_t&);

[[gnu::weak]] void* __wrap_malloc(std::size_t bytes) {
  return heddle::with_reserve([&] { return __real_malloc(bytes); });
}
[[gnu::weak]] void* __wrap__Znwm(std::size_t bytes) {
  return heddle::with_reserve([&] { return __real__Znwm(bytes); });
}
[[gnu::weak]] void* __wrap__ZnwmSt11align_val_t(std::size_t bytes, std::align_val_t alignment) {
  return heddle::with_reserve([&] { return __real__ZnwmSt11align_val_t(bytes, alignment); });
}
[[gnu::weak]] void* __wrap__ZnwmSt11align_val_tRKSt9nothrow_t(std::size_t bytes, std::align_val_t alignment,
                                                              const std::nothrow_t& tag) {
  return heddle::with_reserve([&] { return __real__ZnwmSt11align_val_tRKSt9nothrow_t(bytes, alignment, tag); });
}
}
// NOLINTEND(bugprone-reserved-identifier)
