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
// If a task throws, the tasks that follow it, by data or by `after`, do not run, however late they are submitted.
// Waiting for any of them, acquiring or releasing their data, and wait_all throw the same exception. Other tasks go on.
// Once the program has been given the exception, the tasks that it submits run as usual, on whatever values the failed
// ones left: garbage, for what one of them had as a Write.
//
// A task may submit others, but it cannot wait, acquire, release or wrap memory; trying throws Error.
//
// A wait could never end if its task is behind the waiting thread's own acquisition. Heddle finds that through data,
// `after`, OpenCL's queues and events, and other threads that are waiting, but cannot see a thread wait for anything
// else, such as a mutex or another thread's end.
// - wait, run, node, acquire, release and wait_all then throw Error. The tasks run when the acquisition ends.
// - A handle's destructor or a blocking OpenCL call fails the tasks that are behind that acquisition with an Error.
//   Later ones wait for it as before.
// - If a task makes a blocking OpenCL call for a command that is behind that task, the call and the task fail.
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
  HEDDLE_API MemoryNode node() const;  // Where it ran: the host, if it split. Waits for it.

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
