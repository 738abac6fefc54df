// Submitting linked tasks, and waiting for them.
#pragma once

#include <list>

#include "runtime/graph.h"
#include "runtime/links.h"
#include "runtime/processor.h"
#include "runtime/sequence.h"

namespace heddle::runtime {

// Adding runs no task and destroys no work, so a submitter can add under a lock of its own, and start once it has let
// go of that.
class Batch {
 public:
  explicit Batch(Runtime& runtime) : runtime_(runtime) {}

  Ref<Task> make_task(WorkPtr work) { return Graph::make_task(runtime_, std::move(work)); }
  void add(Sequence& sequence, Task& task, const Links& links);
  void add(Sequence& sequence, Task& task, Graph::Role role, Sequence::Waits waits = {});  // One that is not linked.
  void add(Sequence& sequence, std::span<const Ref<Task>> tasks, const Recording& recording, Sequence::Waits waits);

  // Must be called. With `may_wait` it may run tasks, and holds up a caller who is far ahead, as Sequence::submit does.
  void start(bool may_wait);

 private:
  void note_brake(Sequence& sequence);

  Runtime& runtime_;
  Graph::Effects effects_;
  Ref<Task> brake_;
  Sequence* braked_ = nullptr;  // The caller keeps it alive.
};

// What the submitter of linked tasks can ask of the runtime. From any thread.
class LinkedTasks {
 public:
  explicit LinkedTasks(Sequence& sequence) : sequence_(&sequence) {}

  Sequence& sequence() const { return *sequence_; }
  Runtime& runtime() const { return sequence_->runtime_; }
  Processor& processor() const;

  // The sequence's last task that is not done, if any.
  Ref<Task> newest() const;
  // Like Task::wait, but also runs the earlier tasks of its sequence.
  void wait_with_earlier(Task& task) const;
  // From now on, any thread that has to wait for a task of any sequence calls `hook` first, with no lock held. The wait
  // throws what that throws.
  void before_each_wait(WaitHook hook) const;

  // As in Graph.
  void note_reported(const Failure& failure) const;
  std::list<FailurePtr> report_all() const;
  Ref<Task> dependant(Task& task, std::size_t index) const;

 private:
  Ref<Sequence> sequence_;
};

}  // namespace heddle::runtime
