// A series of tasks for one set of workers.
#pragma once

#include <functional>

#include "runtime/graph/back_pressure.h"
#include "runtime/graph/task.h"

namespace heddle::runtime {

struct QueueOptions {
  // An ordered queue behaves as if its tasks ran one after another, while those that do not conflict overlap. A task's
  // waits block all later tasks too. In an unordered queue only waits and barriers give order.
  bool ordered = true;
  // Records each task's Times. An ordered queue then runs one task at a time.
  bool timed = false;
  bool reports_running = true;  // Otherwise its tasks skip that state, which saves taking the lock.
  int priority = 0;             // Added to that of each task's work.
  UntoldFailures::Handling failures = UntoldFailures::Handling::ignore;
};

// Its tasks outlive the caller's references to them and to it.
class Queue final : public RefCounted {
 public:
  using Tasks = boost::intrusive::list<
      Task, boost::intrusive::member_hook<Task, boost::intrusive::list_member_hook<>, &Task::in_queue>>;

  Queue(const WorkerSet& workers, QueueOptions options)
      : workers(workers), untold_failures(options.failures), options_(options) {}

  const WorkerSet workers;
  // Is given each failure of a task's own work, on the thread that met it and with no lock held, before anyone can see
  // the task fail. Set it before anything is submitted. It must own nothing of the program's.
  std::function<void(const Failure&)> on_failure;

  // The rest needs the graph's lock, though the options cannot change while it has tasks.
  const QueueOptions& options() const { return options_; }
  Tasks& tasks() { return tasks_; }  // Those that have not retired, oldest first. It has a reference to each.
  bool is_blocked() const { return first_blocked_ != nullptr; }
  std::uint64_t submitted() const { return submitted_; }

  UntoldFailures untold_failures;
  BackPressure back_pressure;

 private:
  friend class Graph;

  ~Queue() override = default;

  QueueOptions options_;
  Tasks tasks_;
  Task* first_blocked_ = nullptr;  // If ordered: it and all after it have yet to be registered.
  Task* barrier_ = nullptr;        // If unordered: the latest barrier, until it retires.
  StreamId stream_;
  Clock::time_point last_ended_;  // If ordered and timed.
  std::uint64_t submitted_ = 0;
};

}  // namespace heddle::runtime
