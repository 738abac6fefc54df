#include "runtime/graph.h"

#include <iterator>
#include <utility>

#include "runtime/recording.h"
#include "runtime/trace/tracer.h"

namespace heddle::runtime {
namespace {

// At about 1 KiB a task, a sequence this long still fits a core's cache or two.
constexpr std::size_t max_sequence_length = 2048;
// The same behind a task that takes long, which may be waiting for the submitter.
constexpr std::size_t max_stalled_length = std::size_t{1} << 18;

// Brief tasks cost less to run than to pass to another thread, but only a submitter that has no backlog runs them
// itself. A worker that takes them as fast as they come would never let it get back to that, so it stops to catch up.
constexpr Duration max_brief_time = std::chrono::microseconds(3);
constexpr std::size_t max_brief_length = 32;

// Enough to repay an upload over a link that is much slower than memory.
constexpr std::uint32_t max_measured_chain = 100;

bool is_brief(const Work& work, const WorkerSet& workers) {
  if (work.may_block || work.may_run_long || !workers.nodes[host_node.index()]) return false;
  return work.expected_on(host_node).value_or(Duration::max()) < max_brief_time;
}

FailurePtr inherited_from(const FailurePtr& failure) {
  if (failure->cause == Failure::Cause::dependency) return failure;
  return std::make_shared<Failure>(
      Failure{Failure::Cause::dependency, "an earlier task failed: " + failure->message, nullptr, failure});
}

}  // namespace

Ref<Task> Graph::make_task(Runtime& runtime, WorkPtr work) {
  auto task = Ref<Task>::adopt(new Task(runtime, State::queued));
  task->is_fence_ = work->is_fence;
  task->may_block_ = work->may_block;
  task->work_ = std::move(work);
  return task;
}

Ref<Task> Graph::make_piece(Task& whole, WorkPtr work) {
  Ref<Task> piece = make_task(whole.runtime_, std::move(work));
  piece->whole_ = &whole;
  piece->work_->traced = whole.traced_;
  piece->sequence_ = whole.sequence_;
  piece->number_ = whole.number_;
  piece->cores_ = whole.cores_;
  piece->priority_ = whole.priority_;
  return piece;
}

void Graph::add(Sequence& sequence, Task& task, Role role, Sequence::Waits waits, Effects& effects) {
  enter(sequence, task);
  for (Task* earlier : waits) wait_for(task, *earlier);
  append(sequence, task, role, role != Role::work && waits.empty(), effects);
}

void Graph::enter(Sequence& sequence, Task& task) {
  task.sequence_ = &sequence;
  task.number_ = ++sequence.submitted_;
  if (tracer) task.work_->traced = task.traced_ = tracer->submit(task.work_->name());
  if (!is_brief(*task.work_, sequence.workers_)) sequence.last_lengthy_ = task.number_;
  if (task.work_->may_run_long) sequence.last_unbounded_ = task.number_;
  task.cores_ = sequence.workers_.cores;
  task.priority_ = std::int64_t{sequence.options_.priority} + task.work_->priority;
  task.ordered_ = sequence.options_.ordered;
  task.timed_ = sequence.options_.timed;
  task.is_fence_ |= task.timed_;
  if (task.timed_) task.times_.queued = Clock::now();
  if (sequence.is_stopped_) task.failure_ = inherited_from(sequence.untold_failure_);
}

void Graph::append(Sequence& sequence, Task& task, Role role, bool follows_all, Effects& effects) {
  if (task.ordered_) {
    if (!sequence.first_held_) sequence.first_held_ = &task;
  } else {
    if (sequence.barrier_) wait_for(task, *sequence.barrier_);
    if (role == Role::barrier) sequence.barrier_ = &task;
    if (task.unmet_waits_ != 0) sequence.last_lengthy_ = task.number_;
    task.follows_all_ = follows_all;
    for (auto earlier = sequence.tasks_.rbegin(); task.follows_all_ && earlier != sequence.tasks_.rend(); ++earlier) {
      wait_for(task, *earlier);
      if (earlier->follows_all_) break;
    }
  }

  if (sequence.tasks_.empty()) sequence.retain();
  task.retain();
  sequence.tasks_.push_back(task);
  advance(task, effects);
  run_agenda(effects);
}

void Graph::start(Task& task, Effects& effects) {
  if (std::exchange(task.stage_, Task::Stage::started) == Task::Stage::started) return;
  if (task.timed_) task.times_.started = Clock::now();
  if (!task.ordered_ || &task.sequence_->tasks_.front() == &task) report(task, State::running, effects);
}

void Graph::end(Task& task, const FailurePtr& failure, Effects& effects) {
  if (task.timed_) task.times_.ended = Clock::now();
  if (failure) fail(task, failure);
  mark_ended(task, effects);
  advance(task, effects);
  run_agenda(effects);
}

void Graph::settle(Gate& gate, FailurePtr failure, Effects& effects) {
  gate.failure_ = std::move(failure);
  conclude(gate, effects);
  run_agenda(effects);
}

void Graph::note_queued(Task& task, Effects& effects) {
  if (task.failure_) return;  // What follows it must not run.
  task.is_queued_ = true;
  for (Task* later : task.conflicting_) {
    count_queued(*later, task);
    offer_to_follow(*later, effects);
  }
}

void Graph::count_queued(Task& later, const Task& queued) {
  if (later.queued_conflicts_ == 0) later.followed_node_ = queued.node_;
  if (later.followed_node_ == queued.node_)
    ++later.queued_conflicts_;
  else
    later.following_ = Task::Following::ruled_out;
}

void Graph::offer_to_follow(Task& task, Effects& effects) {
  if (task.stage_ == Task::Stage::held) return;
  if (task.following_ != Task::Following::possible || task.queued_conflicts_ != task.unmet_conflicts_ || task.failure_)
    return;
  task.following_ = Task::Following::offered;
  effects.followers.push_back(&task);
}

void Graph::hand_back(Task& follower, Effects& effects) {
  follower.following_ = Task::Following::ruled_out;
  if (follower.unmet_conflicts_ != 0) return;
  if (follower.is_doomed())
    end(follower, nullptr, effects);
  else
    effects.ready.push_back(&follower);
}

void Graph::measure_chain(Task& task) {
  std::uint32_t length = 0;
  for (const Task* last = &task; length < max_measured_chain && !last->conflicting_.empty(); ++length) {
    last = last->conflicting_.front();
    if (last->work_->affinity != Work::Affinity::compute) break;
  }
  task.chain_behind_.store(length, std::memory_order_relaxed);
}

bool Graph::watch(Task& task, State state, Task::Callback& callback) {
  if (task.state() >= state) return false;
  task.watchers_.push_back({state, std::move(callback)});
  return true;
}

Task* Graph::brake(Sequence& sequence) {
  if (sequence.tasks_.size() < max_brief_length) return nullptr;
  const bool is_one_stream = sequence.options_.ordered ? !sequence.first_held_ : sequence.tasks_.back().is_linked_;
  if (is_one_stream && sequence.tasks_.front().number_ > sequence.last_lengthy_) return &sequence.tasks_.back();
  const bool has_stalled = sequence.tasks_.front().number_ == sequence.stalled_at_;
  if (sequence.tasks_.size() < (has_stalled ? max_stalled_length : max_sequence_length)) return nullptr;
  Task* last = nullptr;
  std::size_t count = 0;
  for (Task& task : sequence.tasks_) {
    if (task.unmet_waits_ != 0 || task.may_block_ || ++count > max_sequence_length / 2) break;
    last = &task;
  }
  return last;
}

void Graph::follow(Task& task, Task& earlier) {
  if (!earlier.conflicting_.empty() && earlier.conflicting_.back() == &task) return;
  earlier.conflicting_.push_back(&task);
  ++task.unmet_conflicts_;
  if (earlier.is_queued_) count_queued(task, earlier);
}

void Graph::make_ready(Task& task, Effects& effects) {
  if (task.exclusions_.empty() || take_exclusions(task)) effects.ready.push_back(&task);
}

void Graph::wait_for(Task& task, Task& earlier) {
  if (tracer) tracer->wait(task.traced_, earlier.traced_);
  const bool is_implied = task.ordered_ && earlier.sequence_ == task.sequence_;
  if (is_implied || is_done(earlier.state())) {
    if (earlier.failure_ && !task.failure_) set_failure(task, inherited_from(earlier.failure_));
    return;
  }
  earlier.waiting_.emplace_back(&task);
  ++task.unmet_waits_;
}

void Graph::set_failure(Task& task, const FailurePtr& failure) {
  task.failure_ = failure;
  Sequence& sequence = *task.sequence_;
  const FailurePtr& origin = failure->source ? failure->source : failure;
  // The program knows what it has cancelled.
  if (!sequence.options_.insists_on_failures || sequence.is_stopped_ || origin->cause == Failure::Cause::cancelled)
    return;
  sequence.untold_failure_ = origin;
  sequence.is_stopped_ = true;
  sequence.has_untold_failure_.store(true, std::memory_order_release);
}

void Graph::fail(Task& task, const FailurePtr& failure) {
  if (task.failure_) return;
  set_failure(task, failure);
  if (!task.ordered_) return;
  const FailurePtr inherited = inherited_from(failure);
  Sequence::TaskList& tasks = task.sequence_->tasks_;
  for (auto later = std::next(tasks.iterator_to(task)); later != tasks.end(); ++later)
    if (!later->failure_) later->failure_ = later->is_linked_ ? failure : inherited;
}

void Graph::report(Task& task, State state, Effects& effects) {
  task.state_.store(state, std::memory_order_release);
  if (task.watchers_.empty()) return;
  // Earlier states first, for a task that passes several at once.
  for (const State passed : {State::submitted, State::running, State::complete})
    for (Task::Watcher& watcher : task.watchers_)
      if (watcher.state == passed && passed <= state)
        effects.notices.push_back({Ref(&task), std::move(watcher.callback), state == State::failed ? state : passed});
  std::erase_if(task.watchers_, [&](const Task::Watcher& watcher) { return watcher.state <= state; });
}

// May destroy the task and its sequence.
void Graph::advance(Task& task, Effects& effects) {
  if (is_done(task.state())) return;
  Sequence& sequence = *task.sequence_;
  if (task.ordered_) {
    advance_ordered(sequence, effects);
  } else {
    if (task.stage_ == Task::Stage::held && !task.is_held()) admit(task, effects);
    if (task.has_ended()) retire(task, effects);
  }
  if (sequence.tasks_.empty()) sequence.release();
}

void Graph::advance_ordered(Sequence& sequence, Effects& effects) {
  Sequence::TaskList& tasks = sequence.tasks_;
  while (!tasks.empty()) {
    if (tasks.front().has_ended()) {
      retire(tasks.front(), effects);
      continue;
    }
    Task* next = sequence.first_held_;
    if (!next || next->is_held()) break;
    auto at = tasks.iterator_to(*next);
    if (at != tasks.begin() && (next->is_fence_ || std::prev(at)->is_fence_)) break;
    sequence.first_held_ = ++at == tasks.end() ? nullptr : &*at;
    admit(*next, effects);
  }
  if (!tasks.empty() && tasks.front().stage_ == Task::Stage::started) report(tasks.front(), State::running, effects);
}

void Graph::admit(Task& task, Effects& effects) {
  task.stage_ = Task::Stage::admitted;
  ++admitted_;
  if (task.is_doomed()) {
    if (task.unmet_conflicts_ == 0) mark_ended(task, effects);
    return;
  }
  if (task.timed_) task.times_.submitted = Clock::now();
  report(task, State::submitted, effects);
  if (task.work_->runs_in_tiles) line_up(task);
  if (task.is_inferred_) infer_order(task);
  if (task.unmet_conflicts_ == 0)
    make_ready(task, effects);
  else
    offer_to_follow(task, effects);
}

void Graph::infer_order(Task& task) {
  if (tracer) tracer->infer(*task.work_);
  const std::span accesses = task.work_->accesses();
  const auto follow_it = [&](Task& earlier) { follow(task, earlier); };
  const auto add = [&](const Access& access) {
    if (task.is_linked_) signalling_.for_each_conflict(access.addresses, true, follow_it);
    if (task.work_->signals && access.handle && conflicts_.follow_if_few(access.addresses, access.writes(), follow_it))
      signalling_.add(task, access.addresses, false, follow_it);
    else
      conflicts_.add(task, access.addresses, access.writes(), follow_it);
  };
  if (task.recorded_)
    for (const std::uint32_t index : task.recorded_->outer_accesses) add(accesses[index]);
  else
    for (const Access& access : accesses) add(access);
}

// Also ends the tasks that this frees but that have failed meanwhile.
void Graph::mark_ended(Task& task, Effects& effects) {
  SmallVector<Task*, 2> ending{&task};
  while (!ending.empty()) {
    Task& ended = *ending.back();
    ending.pop_back();
    ended.stage_ = Task::Stage::ended;
    if (tracer) tracer->end(ended.traced_, ended.failure_ != nullptr);
    --admitted_;
    if (ended.work_) effects.never_run.push_back(std::move(ended.work_));
    if (&ended != &task) agenda_.emplace_back(&ended);
    if (!ended.exclusions_.empty()) pass_on_exclusions(ended, effects);
    for (Task* later : ended.conflicting_) {
      --later->unmet_conflicts_;
      if (passes_failure(ended, *later)) fail(*later, ended.failure_);
      if (later->following_ == Task::Following::offered) continue;
      if (ended.is_queued_ && later->following_ == Task::Following::possible) --later->queued_conflicts_;
      if (later->stage_ == Task::Stage::held) continue;
      if (later->unmet_conflicts_ != 0)
        offer_to_follow(*later, effects);
      else if (later->is_doomed())
        ending.push_back(later);
      else
        make_ready(*later, effects);
    }
  }
}

void Graph::retire(Task& task, Effects& effects) {
  Sequence& sequence = *task.sequence_;
  sequence.tasks_.erase(sequence.tasks_.iterator_to(task));
  if (sequence.barrier_ == &task) sequence.barrier_ = nullptr;
  conclude(task, effects);
  task.release();
}

void Graph::conclude(Task& task, Effects& effects) {
  report(task, task.failure_ ? State::failed : State::complete, effects);
  if (task.failure_ && task.is_linked_) list_failure(task.failure_);
  if (task.has_sleepers_) effects.awaited.emplace_back(&task);
  if (task.waiting_.empty()) return;
  const FailurePtr inherited = task.failure_ ? inherited_from(task.failure_) : nullptr;
  for (Ref<Task>& waiter : std::exchange(task.waiting_, {})) {
    --waiter->unmet_waits_;
    if (passes_failure(task, *waiter)) fail(*waiter, task.failure_);
    if (inherited && !waiter->is_linked_) fail(*waiter, inherited);
    agenda_.push_back(std::move(waiter));
  }
}

void Graph::run_agenda(Effects& effects) {
  // By index, since it grows meanwhile.
  for (std::size_t next = 0; next < agenda_.size(); ++next) advance(*agenda_[next], effects);
  agenda_.clear();
}

}  // namespace heddle::runtime
