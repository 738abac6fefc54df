#include "cpu/thread_state.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "support/range.h"

namespace heddle::cpu {
namespace {

// The 256 KiB that a kernel may use, and room for our own frames.
constexpr std::uint64_t kernel_stack_bytes = 320 << 10;

Range own_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  std::size_t bytes = 0;
  pthread_attr_getstack(&attributes, &lowest, &bytes);
  pthread_attr_destroy(&attributes);
  const auto begin = reinterpret_cast<std::uintptr_t>(lowest);
  return {begin, begin + bytes};
}

}  // namespace

bool has_stack_for_kernels() {
  thread_local std::optional<Range> stack;
  if (!stack) stack = own_stack();
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  return here >= stack->begin + kernel_stack_bytes && here < stack->end;
}

// Both are hints: a worker runs just as correctly where the system refuses them.
void become_worker(std::span<const unsigned> processors) {
  const sched_param no_priority{};
  if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &no_priority);
  bind_thread(processors);
}

void bind_thread(std::span<const unsigned> processors) {
  if (processors.empty()) return;
  const unsigned count = std::ranges::max(processors) + 1;
  cpu_set_t* set = CPU_ALLOC(count);
  if (!set) return;
  const std::size_t bytes = CPU_ALLOC_SIZE(count);
  CPU_ZERO_S(bytes, set);
  for (const unsigned processor : processors) CPU_SET_S(processor, bytes, set);
  sched_setaffinity(0, bytes, set);
  CPU_FREE(set);
}

}  // namespace heddle::cpu
