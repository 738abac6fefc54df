#include "runtime/batch.h"

#include <mutex>

#include "runtime/runtime.h"

namespace heddle::runtime {

void Batch::add(Sequence& sequence, Task& task, const Links& links) {
  const std::scoped_lock lock(runtime_.lock_);
  runtime_.start_threads();
  runtime_.graph_.add(sequence, task, links, effects_);
  note_brake(sequence);
}

void Batch::add(Sequence& sequence, Task& task, Graph::Role role, Sequence::Waits waits) {
  const std::scoped_lock lock(runtime_.lock_);
  runtime_.start_threads();
  runtime_.graph_.add(sequence, task, role, waits, effects_);
}

void Batch::add(Sequence& sequence, std::span<const Ref<Task>> tasks, const Recording& recording,
                Sequence::Waits waits) {
  const std::scoped_lock lock(runtime_.lock_);
  runtime_.start_threads();
  runtime_.graph_.add(sequence, tasks, recording, waits, effects_);
  note_brake(sequence);
}

void Batch::note_brake(Sequence& sequence) {
  if (Task* brake = Graph::brake(sequence)) {
    brake_ = Ref(brake);
    braked_ = &sequence;
  }
}

void Batch::start(bool may_wait) {
  if (!effects_.notices.empty() || !effects_.awaited.empty() || !effects_.never_run.empty()) {
    Runtime::Lock lock(runtime_.lock_);
    runtime_.publish(effects_, lock);
  }
  const CpuTasks ready = runtime_.route(effects_);
  if (!may_wait) return runtime_.post(ready);
  for (const CpuTask& task : ready) runtime_.processor_->offer(task);
  if (brake_) runtime_.hold_back(*braked_, *brake_);
}

Processor& LinkedTasks::processor() const {
  const std::scoped_lock lock(runtime().lock_);
  runtime().start_threads();
  return *runtime().processor_;
}

Ref<Task> LinkedTasks::newest() const {
  const std::scoped_lock lock(runtime().lock_);
  if (sequence_->tasks_.empty()) return {};
  runtime().start_threads();  // Throws in a forked child, where they would never end.
  return Ref(&sequence_->tasks_.back());
}

void LinkedTasks::wait_with_earlier(Task& task) const { runtime().wait(task, true); }

void LinkedTasks::before_each_wait(WaitHook hook) const { runtime().wait_hook_ = hook; }

void LinkedTasks::note_reported(const Failure& failure) const {
  const std::scoped_lock lock(runtime().lock_);
  runtime().graph_.note_reported(failure);
}

std::list<FailurePtr> LinkedTasks::report_all() const {
  const std::scoped_lock lock(runtime().lock_);
  return runtime().graph_.report_all();
}

Ref<Task> LinkedTasks::dependant(Task& task, std::size_t index) const {
  const std::scoped_lock lock(runtime().lock_);
  return Ref(Graph::dependant(task, index));
}

}  // namespace heddle::runtime
