#include "runtime/runtime.h"

#include <algorithm>
#include <new>
#include <stdexcept>
#include <tuple>

#include <thread>
#include "runtime/dispatcher.h"
#include "runtime/trace/tracer.h"
#include "support/attempt.h"
#include "support/log.h"
#include "support/serial_thread.h"

namespace heddle::runtime {
namespace {

using namespace std::chrono_literals;

constexpr const char* forked_message = "the process was forked while Heddle had work in flight or a GPU in use";

FailurePtr describe(const std::exception_ptr& error) {
  if (!error) return nullptr;
  Failure failure{Failure::Cause::execution, "unknown exception"};
  try {
    std::rethrow_exception(error);
  } catch (const ProgramException& thrown) {
    failure = {Failure::Cause::execution, thrown.what(), thrown.nested_ptr()};
  } catch (const std::bad_alloc&) {
    failure = {Failure::Cause::out_of_memory, "out of host memory"};
  } catch (const std::exception& exception) {
    failure.message = exception.what();
  } catch (...) {  // NOLINT(bugprone-empty-catch): described above.
  }
  warn("a task failed: " + failure.message);
  return std::make_shared<Failure>(std::move(failure));
}

}  // namespace

Runtime::Runtime(MakeProcessor make_processor, Offload offload) : make_processor_(std::move(make_processor)) {
  if (!offload.accelerators.empty()) dispatcher_ = std::make_unique<Dispatcher>(*this, std::move(offload));
}

Runtime::~Runtime() = default;

std::vector<WorkerStatistics> Runtime::statistics() {
  if (dispatcher_) return dispatcher_->statistics();
  const Lock lock(lock_);
  return {{tasks_run_}};
}

void Runtime::retire_accelerators(Duration patience) {
  if (dispatcher_ && !is_abandoned_) dispatcher_->retire_accelerators(patience);
}

void Runtime::after_fork_in_child() {
  is_abandoned_ = is_abandoned_ || !graph_.is_idle() || (dispatcher_ && dispatcher_->has_threads());
  if (is_abandoned_ && dispatcher_) dispatcher_->abandon();
  // Their threads do not exist here, so they cannot be destroyed.
  std::ignore = processor_.release();
  std::ignore = callbacks_.release();
  lock_.unlock();
}

void Runtime::start_threads() {
  if (is_abandoned_) throw std::runtime_error(forked_message);
  if (!processor_) processor_ = make_processor_(*this);
  if (!callbacks_ && has_watchers_) callbacks_ = std::make_unique<SerialThread>("heddle-callback");
}

Ref<Task> Runtime::submit(Sequence& sequence, WorkPtr work, Graph::Role role, Sequence::Waits waits) {
  work->prepare(sequence.workers().nodes);
  Ref<Task> task = Graph::make_task(*this, std::move(work));
  Graph::Effects effects;
  Lock lock(lock_);
  start_threads();
  graph_.add(sequence, *task, role, waits, effects);
  const Ref<Task> brake(Graph::brake(sequence));
  publish(effects, lock);
  for (const CpuTask& ready : route(effects)) processor_->offer(ready);
  if (brake) hold_back(sequence, *brake);
  return task;
}

// Behind tasks that may run long, the submitter runs none itself, and waits only while they keep ending.
void Runtime::hold_back(Sequence& sequence, Task& brake) {
  constexpr Duration patience = 20ms;
  constexpr Duration between_looks = 200us;
  Lock lock(lock_);
  const auto oldest = [&] { return sequence.tasks_.empty() ? 0 : sequence.tasks_.front().number_; };
  std::uint64_t seen = oldest();
  if (sequence.last_unbounded_ < seen || sequence.stalled_at_ == seen) {
    lock.unlock();
    wait(brake, true);
    return;
  }
  for (Clock::time_point since = Clock::now(); !is_done(brake.state());) {
    lock.unlock();
    std::this_thread::sleep_for(between_looks);
    lock.lock();
    if (std::exchange(seen, oldest()) != oldest()) since = Clock::now();
    if (Clock::now() - since < patience) continue;
    sequence.stalled_at_ = seen;
    return;
  }
}

void Runtime::start(Task& task) {
  Task& whole = task.whole_ ? *task.whole_ : task;
  if (whole.is_linked_ && !whole.is_inferred_) return;  // Nobody watches for it to run.
  Graph::Effects effects;
  Lock lock(lock_);
  Graph::start(whole, effects);
  publish(effects, lock);
}

CpuTasks Runtime::end(Task& task, const std::exception_ptr& error) {
  Graph::Effects effects;
  record_end(task, error, effects);
  return route(effects);
}

void Runtime::record_end(Task& task, const std::exception_ptr& error, Graph::Effects& effects) {
  if (tracer) tracer->flush_if_full();
  const bool is_piece = task.whole_ != nullptr;
  if (is_piece) {  // For the slabs that have yet to be placed.
    const Lock lock(lock_);
    Graph::measure_chain(*task.whole_);
  }
  if (dispatcher_) dispatcher_->note_end(task, error, effects.verdicts);
  if (is_piece) return;
  task.work_.reset();  // Before the task is done, so that whoever waits for it finds its handles released.
  const FailurePtr failure = describe(error);
  if (failure && task.sequence_->failure_listener_) attempt([&] { task.sequence_->failure_listener_(*failure); });
  Lock lock(lock_);
  ++tasks_run_;
  graph_.end(task, failure, effects);
  publish(effects, lock);
}

void Runtime::post(const CpuTasks& tasks) {
  for (const CpuTask& task : tasks) processor_->post(task);
}

void Runtime::carry_out(Verdicts verdicts) {
  Graph::Effects effects{.verdicts = std::move(verdicts)};
  post(route(effects));
}

void Runtime::note_queued(Task& task) {
  Graph::Effects effects;
  Lock lock(lock_);
  Graph::note_queued(task, effects);
  lock.unlock();
  post(route(effects));
}

// Releases the lock, and carries out all the effects but for running the ready tasks.
void Runtime::publish(Graph::Effects& effects, Lock& lock) {
  // Under the lock, which keeps them in order.
  for (Graph::Notice& notice : effects.notices)
    callbacks_->post([notice = std::move(notice)] { notice.callback(notice.state); });
  lock.unlock();
  for (const Ref<Task>& task : effects.awaited) wake_on_word(&task->state_);
  effects.notices.clear();
  effects.awaited.clear();
  effects.never_run.clear();
}

CpuTasks Runtime::route(Graph::Effects& effects) {
  CpuTasks planned;
  if (dispatcher_) dispatch(effects, planned);
  // By index, since a task that cannot be planned ends at once, and may free others.
  for (std::size_t next = 0; next < effects.ready.size(); ++next) plan(*effects.ready[next], planned, effects);
  return planned;
}

// Leaves no effects. Each kind can give rise to the others, in chains that are too long to recurse.
void Runtime::dispatch(Graph::Effects& effects, CpuTasks& planned) {
  while (!effects.ready.empty() || !effects.followers.empty() || !effects.verdicts.empty()) {
    auto ready = std::exchange(effects.ready, {});
    if (!ready.empty() || !effects.followers.empty()) {
      const Lock lock(lock_);
      for (Task* task : ready) Graph::measure_chain(*task);
      for (Task* task : effects.followers) Graph::measure_chain(*task);
    }
    std::ranges::sort(ready, {}, [](const Task* task) { return std::pair(-task->priority(), task->number_); });
    for (Task* task : ready) dispatcher_->place(*task, effects.verdicts);
    for (Task* task : std::exchange(effects.followers, {})) dispatcher_->place_follower(*task, effects.verdicts);
    for (const auto& [kind, task, error] : std::exchange(effects.verdicts, {})) {
      if (kind == Verdict::Kind::run_on_cpu) {
        plan(*task, planned, effects);
      } else if (kind == Verdict::Kind::end) {
        record_end(*task, error, effects);
      } else {
        Lock lock(lock_);
        graph_.hand_back(*task, effects);
        publish(effects, lock);
      }
    }
  }
}

void Runtime::plan(Task& task, CpuTasks& planned, Graph::Effects& effects) {
  try {
    planned.push_back({&task, task.work().plan_for_cpu()});
  } catch (...) {
    record_end(task, std::current_exception(), effects);
  }
}

State Runtime::wait(Task& task, bool with_earlier) {
  const Interest interest(task, with_earlier);
  if (const WaitHook hook = wait_hook_; hook && !interest.is_met() && task.sequence_ && !is_abandoned_)
    hook(task, with_earlier);
  if (!interest.is_met() && task.sequence_ && processor_) processor_->help(interest);
  if (!interest.is_met()) {
    const Lock lock(lock_);
    task.has_sleepers_ = true;
    if (is_abandoned_) {
      task.failure_ = std::make_shared<Failure>(Failure{Failure::Cause::execution, forked_message});
      task.state_ = State::failed;
    }
  }
  State state = task.state();
  for (; !is_done(state); state = task.state()) sleep_while(task.state_, state);
  await_callbacks();
  return state;
}

// Programs tend to assume that a task's callbacks have run once it has been waited for. But a callback may need a
// mutex that the waiter holds, so the wait for them is short.
void Runtime::await_callbacks() {
  if (tracer) tracer->flush();  // So that a crash loses nothing that the program has waited for.
  if (!has_watchers_) return;
  Lock lock(lock_);  // Whoever reported the task done has then posted them.
  SerialThread* callbacks = callbacks_.get();
  lock.unlock();
  if (callbacks) callbacks->catch_up(20ms);
}

void Runtime::finish(Sequence& sequence) {
  Lock lock(lock_);
  const std::uint64_t last = sequence.submitted_;
  if (is_abandoned_ && !sequence.tasks_.empty()) throw std::runtime_error(forked_message);
  while (!sequence.tasks_.empty() && sequence.tasks_.front().number_ <= last) {
    const Ref<Task> newest(&*std::find_if(sequence.tasks_.rbegin(), sequence.tasks_.rend(),
                                          [&](const Task& task) { return task.number_ <= last; }));
    lock.unlock();
    wait(*newest, true);
    lock.lock();
  }
  lock.unlock();
  await_callbacks();
}

FailurePtr Runtime::take_failure(Sequence& sequence, const Failure* only) {
  const Lock lock(lock_);
  if (only && &only->origin() != sequence.untold_failure_.get()) return nullptr;
  sequence.is_stopped_ = false;
  sequence.has_untold_failure_.store(false, std::memory_order_relaxed);
  return std::exchange(sequence.untold_failure_, nullptr);
}

void Runtime::go_on_after(Sequence& sequence, const Failure& failure) {
  const Lock lock(lock_);
  if (&failure.origin() == sequence.untold_failure_.get()) sequence.is_stopped_ = false;
}

void Runtime::set_options(Sequence& sequence, SequenceOptions options) {
  for (;; finish(sequence)) {
    const Lock lock(lock_);
    if (!sequence.tasks_.empty()) continue;
    sequence.options_ = options;
    return;
  }
}

void Runtime::notify(Task& task, State state, Task::Callback callback) {
  Lock lock(lock_);
  if (task.sequence_ && task.state() < state) {
    has_watchers_ = true;
    start_threads();
  }
  if (Graph::watch(task, state, callback)) return;
  const State now = task.state();
  lock.unlock();
  callback(now == State::failed ? now : state);
}

bool Runtime::settle(Gate& gate, FailurePtr failure) {
  Graph::Effects effects;
  Lock lock(lock_);
  if (is_done(gate.state())) return false;
  if (!gate.waiting_.empty()) start_threads();
  graph_.settle(gate, std::move(failure), effects);
  // The gate's own come first.
  const auto others =
      std::ranges::find_if(effects.notices, [&](const auto& notice) { return notice.task.get() != &gate; });
  const std::vector own(std::move_iterator(effects.notices.begin()), std::move_iterator(others));
  effects.notices.erase(effects.notices.begin(), others);
  publish(effects, lock);
  post(route(effects));
  for (const Graph::Notice& notice : own) notice.callback(notice.state);
  return true;
}

}  // namespace heddle::runtime
