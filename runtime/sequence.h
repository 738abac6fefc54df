// A stream of tasks for one set of workers.
#pragma once

#include <boost/intrusive/list.hpp>
#include <cstdint>
#include <span>

#include "runtime/task.h"
#include "runtime/work.h"
#include "runtime/workers.h"
#include "support/ref.h"

namespace heddle::runtime {

struct SequenceOptions {
  // An ordered sequence behaves as if its tasks ran one after another, while those that do not conflict overlap. A
  // task's waits hold back all later tasks too, and its failure fails those already queued behind it. In an unordered
  // sequence only waits and barriers give order.
  bool ordered = true;
  // Records each task's Times. An ordered sequence then runs one task at a time.
  bool timed = false;
  int priority = 0;  // Added to that of each task's work.
  // For a submitter that may never look at a task again. Once one has failed, other than by a gate, all that are
  // submitted fail too, until take_failure has given the cause.
  bool insists_on_failures = false;
};

// Every function may be called from any thread and from callbacks. Any of them may run tasks and release hooks on the
// calling thread, so hold no lock that those need. Submitted tasks need no flush, and outlive the caller's references
// to them and to the sequence.
class Sequence final : public RefCounted {
 public:
  using Waits = std::span<Task* const>;

  Sequence(Runtime& runtime, const WorkerSet& workers, SequenceOptions options);

  // The task starts once `waits` are complete, and fails if one of them does. Holds up a caller who is far
  // ahead, if the sequence can go on without it. Throws what Work::prepare throws, and then nothing is queued.
  Ref<Task> submit(WorkPtr work, Waits waits = {});
  // An empty task that follows `waits` or, if there are none, all earlier tasks.
  Ref<Task> marker(Waits waits = {});
  // A marker that all later tasks follow.
  Ref<Task> barrier(Waits waits = {});

  // Blocks until every task submitted so far is done, running work meanwhile. Throws if a fork has left them undone.
  void finish();

  // See SequenceOptions::insists_on_failures. Null if there is none or, with `only`, if it is not that one's origin.
  std::shared_ptr<const Failure> take_failure(const Failure* only = nullptr);
  // The submitter may have seen this one, so new tasks run again. It is still there to be taken.
  void go_on_after(const Failure& failure);

  // `listener` is given each failure of a task's own work, on the thread that met it and with no lock held, before
  // anyone can see the task fail. Set it before anything is submitted. It must own nothing of the program's.
  void on_failure(std::function<void(const Failure&)> listener) { failure_listener_ = std::move(listener); }

  // Finishes the sequence first.
  void set_options(SequenceOptions options);

  const WorkerSet& workers() const { return workers_; }

 private:
  friend class Runtime;
  friend class Graph;
  friend class LinkedTasks;
  using TaskList = boost::intrusive::list<
      Task, boost::intrusive::member_hook<Task, boost::intrusive::list_member_hook<>, &Task::in_sequence_>>;

  ~Sequence() override = default;

  Runtime& runtime_;
  const WorkerSet workers_;
  std::function<void(const Failure&)> failure_listener_;
  std::atomic<bool> has_untold_failure_ = false;

  // All below is guarded by the runtime's lock.
  std::shared_ptr<const Failure> untold_failure_;
  bool is_stopped_ = false;  // By that failure.
  SequenceOptions options_;
  TaskList tasks_;              // Those not yet done, oldest first. Holds a reference to each.
  Task* first_held_ = nullptr;  // If ordered: it and all after it have yet to be admitted.
  Task* barrier_ = nullptr;     // If unordered: the latest barrier, until it is done.
  std::uint64_t submitted_ = 0;
  std::uint64_t last_lengthy_ = 0;    // The number of the latest task that was not known to be brief.
  std::uint64_t last_unbounded_ = 0;  // Likewise, that may run long.
  std::uint64_t stalled_at_ = 0;      // The oldest task, when a submitter last gave up waiting.
};

}  // namespace heddle::runtime
