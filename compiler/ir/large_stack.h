// Runs Clang and LLVM on a thread of their own.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <pthread.h>

#include <chrono>
#include <functional>
#include <optional>

namespace heddle::compiler {

// Address space: only what is touched takes memory. A thread gets less where the process's memory is limited.
inline constexpr std::size_t full_stack_bytes = std::size_t{512} << 20;

// The size of the calling thread's stack, which is one of these.
std::size_t large_stack_bytes();

std::chrono::nanoseconds processor_time(pthread_t thread);

// Clang and LLVM recurse as deeply as the source nests, and the program's thread may have little stack, or a rounding
// mode that would reach into constant folding. Waits for `work`, and rethrows what it throws.
void run_on_large_stack(llvm::function_ref<void()> work);

// The same, but it often tells `keeps_waiting` the thread's processor time. If that says no, it returns false, and the
// thread is left to go on whenever a core is idle.
bool run_on_large_stack_while(std::function<void()> work,
                              llvm::function_ref<bool(std::chrono::nanoseconds)> keeps_waiting);

// This does not wait at all, and `work` must not throw. Returns whether a thread could be started.
bool start_on_large_stack(std::function<void()> work);

template <class Work>
auto on_large_stack(Work work) {
  std::optional<decltype(work())> result;
  run_on_large_stack([&] { result.emplace(work()); });
  return std::move(*result);
}

}  // namespace heddle::compiler
