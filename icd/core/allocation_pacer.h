// Holds up a program that is far ahead of its commands and wants fresh memory, until it frees some. An array library
// allocates a temporary for each operation and frees it once that has run, so it would otherwise get new pages for
// every one, and clearing those takes as long as many operations do.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <mutex>

#include "runtime/graph/task.h"
#include "support/clock.h"

namespace heddle::icd {

// From any thread.
class AllocationPacer {
 public:
  void note_command(runtime::Task& task);
  void note_free(std::size_t bytes);
  // Calls `pause` for as long as a block of this size is likely to come back while the workers have enough to do.
  void before_allocating(std::size_t bytes, const std::function<void(Duration)>& pause);

 private:
  bool is_worth_waiting(std::size_t bytes);

  std::mutex mutex_;  // Guards the rest.
  Ref<runtime::Task> newest_;
  // The newest command at each of the last few large allocations that followed one, oldest first.
  std::array<Ref<runtime::Task>, 3> milestones_;
  std::array<std::size_t, 8> freed_sizes_{};  // The latest, oldest first.
};

}  // namespace heddle::icd
