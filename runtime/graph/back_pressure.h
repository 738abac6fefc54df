// When a submitter that is far ahead of its queue should stop and wait.
#pragma once

#include "runtime/graph/task.h"

namespace heddle::runtime {

// Of one queue. Guarded by the graph's lock.
class BackPressure {
 public:
  enum class Length { brief, unknown, unbounded };

  static Length length_of(const Job& job, const WorkerSet& workers);  // Needs no lock.
  void note(const Task& added, Length length);

  // A task to wait for, if the queue is too long and will shrink with no help from the submitter.
  Task* task_to_await(Queue& queue) const;

  // Whether the submitter should run no task itself, and wait only for as long as tasks keep retiring.
  bool needs_care(std::uint64_t oldest) const { return last_unbounded_ >= oldest && stalled_at_ != oldest; }
  void note_stall(std::uint64_t oldest) { stalled_at_ = oldest; }

 private:
  // These are tasks' numbers.
  std::uint64_t last_lengthy_ = 0;  // Not known to be brief.
  std::uint64_t last_unbounded_ = 0;
  std::uint64_t stalled_at_ = 0;  // The oldest, when a submitter last gave up waiting.
};

}  // namespace heddle::runtime
