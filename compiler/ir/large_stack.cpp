#include "compiler/ir/large_stack.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cassert>
#include <cfenv>
#include <csignal>
#include <exception>
#include <system_error>

#include "compiler/compiler.h"
#include "compiler/ir/mappable_memory.h"
#include "support/memory_reserve.h"

namespace heddle::compiler {
namespace {

constexpr std::size_t least_stack_bytes = std::size_t{16} << 20;

thread_local std::size_t own_stack_bytes = 0;  // Zero on the program's threads.

struct ThreadStart {
  std::function<void()> work;
  std::size_t stack_bytes = 0;
};

void* run(void* argument) {
  const std::unique_ptr<ThreadStart> start(static_cast<ThreadStart*>(argument));
  own_stack_bytes = start->stack_bytes;
  std::fesetenv(FE_DFL_ENV);
  start->work();
  return nullptr;
}

// These return pthread_create's error.
int create(pthread_t& thread, int detach_state, ThreadStart& start) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, start.stack_bytes);
  pthread_attr_setdetachstate(&attributes, detach_state);
  // Signals are for the program's threads. The new one inherits this mask; AddressSanitizer ignores one in
  // `attributes`.
  sigset_t all;
  sigset_t own;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &own);
  const int failure = pthread_create(&thread, &attributes, run, &start);
  pthread_sigmask(SIG_SETMASK, &own, nullptr);
  pthread_attr_destroy(&attributes);
  return failure;
}

int start(pthread_t& thread, int detach_state, std::function<void()> work) {
  auto owned = std::make_unique<ThreadStart>(std::move(work));
  // A system that does not overcommit memory may refuse what the limits allow.
  for (std::size_t bytes = std::bit_floor(std::clamp(mappable_bytes() / 6, least_stack_bytes, full_stack_bytes));;
       bytes /= 2) {
    owned->stack_bytes = bytes;
    const int failure = create(thread, detach_state, *owned);
    if (failure == 0) std::ignore = owned.release();
    if (failure == 0 || bytes == least_stack_bytes) return failure;
  }
}

bool join_soon(pthread_t thread) {
  constexpr long nanoseconds_per_second = 1'000'000'000;
  timespec until{};
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_nsec += nanoseconds_per_second / 10;
  until = {until.tv_sec + until.tv_nsec / nanoseconds_per_second, until.tv_nsec % nanoseconds_per_second};
  return pthread_timedjoin_np(thread, nullptr, &until) == 0;
}

}  // namespace

std::size_t large_stack_bytes() {
  assert(own_stack_bytes != 0);
  return own_stack_bytes;
}

std::chrono::nanoseconds processor_time(pthread_t thread) {
  timespec used{};
  if (clockid_t clock{}; pthread_getcpuclockid(thread, &clock) == 0) clock_gettime(clock, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

void run_on_large_stack(llvm::function_ref<void()> work) {
  if (own_stack_bytes != 0) return work();
  run_on_large_stack_while(work, [](std::chrono::nanoseconds) { return true; });
}

bool run_on_large_stack_while(std::function<void()> work,
                              llvm::function_ref<bool(std::chrono::nanoseconds)> keeps_waiting) {
  require_memory_reserve();
  const auto error = std::make_shared<std::exception_ptr>();
  pthread_t thread{};
  const int failure = start(thread, PTHREAD_CREATE_JOINABLE, [error, work = std::move(work)] {
    try {
      work();
    } catch (...) {
      *error = std::current_exception();
    }
  });
  if (failure != 0)
    throw Error(fmt::format("cannot start the compiler's thread, which needs {} MiB of address space: {}",
                            least_stack_bytes >> 20, std::system_category().message(failure)));
  while (!join_soon(thread)) {
    if (keeps_waiting(processor_time(thread))) continue;
    const sched_param priority{};
    pthread_setschedparam(thread, SCHED_IDLE, &priority);
    pthread_detach(thread);
    return false;
  }
  if (*error) std::rethrow_exception(*error);
  return true;
}

bool start_on_large_stack(std::function<void()> work) {
  pthread_t thread{};
  return start(thread, PTHREAD_CREATE_DETACHED, std::move(work)) == 0;
}

}  // namespace heddle::compiler
