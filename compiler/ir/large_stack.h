// Runs Clang and LLVM on a thread of their own.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <functional>
#include <optional>

namespace heddle::compiler {

// Clang and LLVM recurse as deeply as the source nests, and the program's thread may have little stack, or a rounding
// mode that would reach into constant folding. Waits for `work`, and rethrows what it throws.
void run_on_large_stack(llvm::function_ref<void()> work);

// The same, but it does not wait, and `work` must not throw. Returns whether a thread could be started.
bool start_on_large_stack(std::function<void()> work);

template <class Work>
auto on_large_stack(Work work) {
  std::optional<decltype(work())> result;
  run_on_large_stack([&] { result.emplace(work()); });
  return std::move(*result);
}

}  // namespace heddle::compiler
