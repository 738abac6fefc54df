// Submitted tasks, and waiting for them.
#pragma once

#include <exception>
#include <functional>
#include <utility>

#include "heddle/error.h"
#include "heddle/workers.h"

namespace heddle {
inline namespace v1 {

// Names a task, which runs whether or not this is kept.
//
// If a task throws, the tasks that follow it do not run, and a wait for any of them throws the same exception. Once
// the program has been given the exception, the tasks that it submits from then on run as usual.
class Task {
 public:
  HEDDLE_API Task(const Task& other) noexcept;
  Task& operator=(Task other) noexcept {
    std::swap(task_, other.task_);
    return *this;
  }
  HEDDLE_API ~Task();

  HEDDLE_API void wait() const;
  HEDDLE_API bool is_done() const;     // Or has failed.
  HEDDLE_API MemoryNode node() const;  // Where it ran. Waits for it.

  // Calls `callback` on a core once the task is done, with its exception or null. That is a task too, which may submit
  // others, and which fails if this one did.
  HEDDLE_API Task then(std::function<void(std::exception_ptr)> callback) const;

 private:
  friend struct detail::Library;
  explicit Task(void* task) : task_(task) {}

  void* task_;
};

// Waits until no task is left, counting those that tasks submit. Throws the first exception that the program has not
// yet been given, and drops any others.
HEDDLE_API void wait_all();

}  // namespace v1
}  // namespace heddle
