#include "runtime/graph/graph.h"

#include <algorithm>
#include <cassert>

namespace heddle::runtime {

using Stage = Task::Stage;

namespace {

Load::Share share_of_load(const Job& job, const Order& order) {
  const Traits& traits = job.work->traits;
  const NodeSet& nodes = job.workers->nodes;
  if (traits.affinity == Affinity::device || (traits.computes() && !nodes[host_node.index()]))
    return {Load::Workers::accelerators, 1};
  const std::uint32_t width = std::min(order.width.value_or(traits.computes() ? traits.max_cores : 0), job.cores.count);
  return {traits.computes() && nodes != only(host_node) ? Load::Workers::either : Load::Workers::cores, width};
}

}  // namespace

void Graph::add(Queue& queue, Task& task, const Order& order, Actions& actions) {
  assert(!task.queue_ && task.state() == State::queued);
  enter(queue, task, order);
  pass_on(queue.untold_failures.stopped_by(), task);
  for (Task* earlier : order.waits) add_wait(task, *earlier, false);
  for (const Ref<Task>& earlier : order.follows) {
    // One of another queue may depend on the program, and a registered task must not.
    if (earlier->queue_ != &queue && !earlier->has_executed()) {
      add_wait(task, *earlier, true);
      continue;
    }
    if (!earlier->family_ || !follow_children(task, *earlier)) follow(task, *earlier);
  }
  if (order.parent) adopt(*order.parent, task);
  if (order.lined_up_behind) add_edge(task, *order.lined_up_behind, false);
  if (task.is_ordered() && queue.options_.timed && !queue.tasks_.empty() && !queue.tasks_.back().has_executed())
    add_edge(task, queue.tasks_.back(), false);
  if (!task.is_ordered())
    order_in_unordered_queue(task, order);
  else if (!queue.first_blocked_)
    queue.first_blocked_ = &task;

  if (queue.tasks_.empty()) queue.retain();
  task.retain();
  queue.tasks_.push_back(task);
  advance(task, actions);
  run_agenda(actions);
}

void Graph::enter(Queue& queue, Task& task, const Order& order) {
  const Traits& traits = task.work->traits;
  const QueueOptions& options = queue.options_;
  task.queue_ = &queue;
  task.workers = &queue.workers;
  task.cores = order.cores.value_or(queue.workers.cores);
  task.priority = std::int64_t{options.priority} + traits.priority;
  if (queue.submitted_ == 0 && options.ordered) queue.stream_ = StreamId{ordered_queues_++ % max_streams};
  task.stream = queue.stream_;
  task.number = ++queue.submitted_;
  task.kind_ = {.is_ordered = options.ordered,
                .is_fence = traits.is_fence,
                .may_block = traits.may_block,
                .computes = traits.computes(),
                .may_be_grouped = order.may_be_grouped,
                .follows_signalling = order.follows_signalling,
                .runs_after_failure = order.runs_after_failure,
                .is_recursive = traits.is_recursive,
                .follows_only_data = order.follows_only_data,
                .inferred = order.inferred,
                .reports_seen = order.reports_seen,
                .parent = order.parent,
                .load = share_of_load(task.job(), order)};
  if (tracer) task.traced = tracer->submit(task.work->name());
  if (options.timed) task.times_.queued = Clock::now();
  if (order.exclusions.empty() && !traits.is_recursive) return;
  task.exclusions_.assign(order.exclusions);
  task.ahead_.status = Status::ruled_out;
}

void Graph::order_in_unordered_queue(Task& task, const Order& order) {
  Queue& queue = *task.queue_;
  if (queue.barrier_) add_wait(task, *queue.barrier_, false);
  if (order.kind == Order::Kind::barrier) queue.barrier_ = &task;
  task.kind_.follows_all = order.kind != Order::Kind::work && order.waits.empty();
  for (auto earlier = queue.tasks_.rbegin(); task.kind_.follows_all && earlier != queue.tasks_.rend(); ++earlier) {
    add_wait(task, *earlier, false);
    if (earlier->kind_.follows_all) break;
  }
}

void Graph::add_wait(Task& task, Task& earlier, bool is_firm) {
  if (tracer) tracer->edge(task.traced, earlier.traced);
  const bool is_implied = task.is_ordered() && earlier.queue_ == task.queue_;
  if (is_implied || is_done(earlier.state())) return pass_on(earlier.failure_, task);
  earlier.waits_.push_back({Ref(&task), is_firm});
  ++task.unmet_.waits;
  task.unmet_.firm_waits += is_firm;
}

void Graph::add_edge(Task& task, Task& earlier, bool is_named) {
  assert(&task != &earlier && !earlier.has_executed());
  if (!earlier.edges_.empty() && earlier.edges_.back().later == &task) return;
  earlier.edges_.push_back({&task, is_named});
  ++task.unmet_.edges;
  if (earlier.ahead_.is_on_stream) count_on_stream(task, earlier);
}

void Graph::follow(Task& task, Task& earlier) {
  if (tracer) tracer->edge(task.traced, earlier.traced);
  if (earlier.has_executed())
    pass_on(earlier.failure_, task);
  else
    add_edge(task, earlier, true);
}

// The expansion counts as an edge, so that the task cannot execute before that has ended.
void Graph::begin_expansion(Task& task) {
  assert(task.is_recursive() && task.stage_ == Stage::registered && task.unmet_.edges == 0 && !task.family_);
  task.family_ = std::make_unique<Family>();
  ++task.unmet_.edges;
}

void Graph::index_children(Task& parent, std::unique_ptr<const ChildIndex> index) {
  assert(parent.family_ && !parent.family_->is_complete);
  parent.family_->index = std::move(index);
}

// A recursive child is held back, since the load says little until its siblings are part of it.
void Graph::adopt(Task& parent, Task& child) {
  assert(parent.family_ && !parent.family_->is_complete);
  if (tracer) tracer->edge(child.traced, parent.traced);
  add_edge(parent, child, true);
  if (!child.is_recursive()) return;
  parent.family_->held_back.push_back(&child);
  ++child.unmet_.edges;
}

// Returns false, and adds none, if the task must follow `earlier` itself. One that has a family is its parent.
bool Graph::find_children(const Task& task, const Task& earlier, ChildIndex::Tasks& found) {
  const Family* family = earlier.family_.get();
  if (!family || !family->is_complete || !family->index || !task.kind_.follows_only_data || task.family_) return false;
  ChildIndex::Tasks children;
  if (!family->index->find_conflicts(*task.work, children)) return false;
  std::ranges::sort(children, {}, [](const Task* child) { return child->number; });
  found.insert(found.end(), children.begin(), std::unique(children.begin(), children.end()));
  return true;
}

bool Graph::follow_children(Task& task, const Task& earlier) {
  ChildIndex::Tasks found;
  if (!find_children(task, earlier, found)) return false;
  while (!found.empty()) {
    Task& child = *found.back();
    found.pop_back();
    if (!find_children(task, child, found)) follow(task, child);
  }
  return true;
}

// An expansion that has failed may have left out children that later tasks need, so they all take on its failure.
void Graph::end_expansion(Task& task, const FailurePtr& failure, Actions& actions) {
  Family& family = *task.family_;
  remove_from_load(task);
  family.is_complete = true;
  if (failure) {
    fail(task, failure, false);
    family.index.reset();
  }
  std::vector<Task*> freed = std::exchange(family.held_back, {});
  const auto is_moved = [&](const Task::Edge& edge) {
    if (!follow_children(*edge.later, task)) return false;
    freed.push_back(edge.later);
    return true;
  };
  task.edges_.erase(std::remove_if(task.edges_.begin(), task.edges_.end(), is_moved), task.edges_.end());
  freed.push_back(&task);
  for (Task* later : freed) {
    if (!meet_edge(*later, false, actions)) continue;
    mark_executed(*later, actions);
    agenda_.emplace_back(later);
  }
  run_agenda(actions);
}

void Graph::add_to_load(Task& task) {
  if (!std::exchange(task.is_in_load_, true)) load_.add(task.kind_.load);
}

void Graph::remove_from_load(Task& task) {
  if (std::exchange(task.is_in_load_, false)) load_.remove(task.kind_.load);
}

void Graph::infer_edges(Task& task) {
  const auto follow = [&](Task& earlier) {
    if (tracer) tracer->edge(task.traced, earlier.traced);
    if (!earlier.has_executed()) add_edge(task, earlier, false);
  };
  const Accesses accesses = task.work->accesses();
  for (std::size_t index = 0; index < accesses.size(); ++index) {
    if (!task.kind_.inferred.has(index)) continue;
    const auto& [handle, addresses, mode] = accesses[index];
    const Role role = mode == Mode::read ? Role::reads : Role::writes;
    if (task.kind_.follows_signalling) signalling_.for_each_conflict(addresses, Role::writes, follow);
    if (task.work->traits.signals && handle && !conflicts_.meets_crowd(addresses, role)) {
      conflicts_.prune(addresses);
      conflicts_.for_each_conflict(addresses, role, follow);
      signalling_.add(task, addresses, Role::reads, follow);
    } else {
      conflicts_.add(task, addresses, role, follow, handle ? handle->serial() : 0);
    }
  }
}

void Graph::pass_on(const FailurePtr& failure, Task& later) {
  if (failure && (failure->report == 0 || failure->report > later.kind_.reports_seen)) fail(later, failure, true);
}

void Graph::fail(Task& task, const FailurePtr& failure, bool is_inherited) {
  if (task.failure_) return;
  task.failure_ = failure;
  task.has_inherited_failure_ = is_inherited;
  Queue& queue = *task.queue_;
  queue.untold_failures.add(failure);
  if (!task.is_ordered() || !task.in_queue.is_linked()) return;
  for (auto later = std::next(queue.tasks_.iterator_to(task)); later != queue.tasks_.end(); ++later) {
    if (later->failure_ || (failure->report != 0 && failure->report <= later->kind_.reports_seen)) continue;
    later->failure_ = failure;
    later->has_inherited_failure_ = true;
  }
}

void Graph::start(Task& task, Actions& actions) {
  assert(task.stage_ == Stage::registered || task.stage_ == Stage::started);
  if (std::exchange(task.stage_, Stage::started) == Stage::started) return;
  if (task.queue_->options_.timed) task.times_.started = Clock::now();
  if (!task.is_ordered() || &task.queue_->tasks_.front() == &task) report(task, State::running, actions);
}

// A device tells how long a task took, but not when. The host may hear of several ends at once, so the tasks of an
// ordered queue are taken to have run as early as they could: then each keeps its length, and none overlap.
void Graph::note_end_time(Task& task) {
  Times& times = task.times_;
  times.ended = Clock::now();
  if (!task.is_ordered()) {
    if (task.device_time) times.started = std::max(times.started, times.ended - *task.device_time);
    return;
  }
  Clock::time_point& last_ended = task.queue_->last_ended_;
  times.started = std::max(times.started, last_ended);
  if (task.device_time) times.ended = std::min(times.ended, times.started + *task.device_time);
  last_ended = times.ended;
}

void Graph::end(Task& task, const FailurePtr& failure, Actions& actions) {
  if (task.family_) return end_expansion(task, failure, actions);
  if (task.queue_->options_.timed) note_end_time(task);
  if (failure) fail(task, failure, false);
  mark_executed(task, actions);
  advance(task, actions);
  run_agenda(actions);
}

void Graph::complete(Task& user_event, FailurePtr failure, Actions& actions) {
  assert(!user_event.queue_ && !is_done(user_event.state()));
  user_event.failure_ = std::move(failure);
  user_event.stage_ = Stage::executed;
  retire(user_event, actions);
  run_agenda(actions);
}

void Graph::note_on_stream(Task& task, Actions& actions) {
  // What follows a failure must not run, and a fence has more to do once its operations have run.
  if (task.failure_ || task.kind_.is_fence) return;
  task.ahead_.is_on_stream = true;
  for (const Task::Edge& edge : task.edges_) {
    count_on_stream(*edge.later, task);
    offer_as_follower(*edge.later, actions);
  }
}

void Graph::count_on_stream(Task& later, const Task& earlier) {
  Task::Ahead& ahead = later.ahead_;
  if (ahead.edges_on_stream == 0) std::tie(ahead.behind, ahead.stream) = std::pair(earlier.node, earlier.stream);
  if (ahead.behind == earlier.node && ahead.stream == earlier.stream)
    ++ahead.edges_on_stream;
  else
    ahead.status = Status::ruled_out;
}

void Graph::offer_as_follower(Task& task, Actions& actions) {
  if (task.stage_ == Stage::blocked || task.failure_) return;
  if (task.ahead_.status != Status::possible || task.ahead_.edges_on_stream != task.unmet_.edges) return;
  take_ahead(task);
  task.stream = task.ahead_.stream;
  actions.followers.push_back({&task, task.ahead_.behind});
}

void Graph::take_ahead(Task& task) {
  assert(task.stage_ == Stage::registered && task.unmet_.edges != 0 && task.ahead_.status != Status::taken);
  task.ahead_.status = Status::taken;
}

void Graph::hand_back(Task& follower, Actions& actions) {
  assert(follower.ahead_.status == Status::taken);
  follower.ahead_.status = Status::ruled_out;
  follower.stage_ = Stage::registered;  // Its device may have declined it only once it had started.
  if (follower.unmet_.edges != 0) return;
  if (is_doomed(follower))
    end(follower, nullptr, actions);
  else
    make_ready(follower, actions);
}

bool Graph::watch(Task& task, State state, Task::Callback& callback) {
  if (task.state() >= state) return false;
  task.watchers_.push_back({state, std::move(callback)});
  return true;
}

void Graph::abandon(Task& task, FailurePtr failure) {
  task.failure_ = std::move(failure);
  task.state_ = State::failed;
}

bool Graph::set_options(Queue& queue, QueueOptions options) {
  if (queue.tasks_.empty()) queue.options_ = options;
  return queue.tasks_.empty();
}

std::uint32_t Graph::chain_behind(const Task& task) {
  constexpr std::uint32_t enough = 100;  // To repay an upload over a link that is much slower than memory.
  std::uint32_t length = 0;
  for (const Task* last = &task; length < enough; ++length) {
    const std::size_t first = last->kind_.parent ? 1 : 0;  // A child's first edge is to its parent.
    if (first >= last->edges_.size()) break;
    last = last->edges_[first].later;
    if (!last->kind_.computes) break;
  }
  return length;
}

Task* Graph::dependant(Task& task, std::size_t index) {
  if (is_done(task.state())) return nullptr;
  if (task.is_ordered() && &task != &task.queue_->tasks_.back() && index-- == 0)
    return &*std::next(task.queue_->tasks_.iterator_to(task));
  if (index < task.waits_.size()) return task.waits_[index].later.get();
  index -= task.waits_.size();
  return !task.has_executed() && index < task.edges_.size() ? task.edges_[index].later : nullptr;
}

void Graph::make_ready(Task& task, Actions& actions) {
  assert(task.stage_ == Stage::registered && task.unmet_.edges == 0);
  if (!task.exclusions_.empty() && !task.exclusions_.take(task)) return;
  add_to_load(task);
  actions.ready.push_back(&task);
}

// Returns true if the task now needs nothing more and has nothing to run, so that the caller must mark it executed.
bool Graph::meet_edge(Task& task, bool was_on_stream, Actions& actions) {
  assert(task.unmet_.edges != 0);
  --task.unmet_.edges;
  if (task.ahead_.status == Status::taken) {
    if (task.unmet_.edges == 0) add_to_load(task);
    return false;
  }
  if (was_on_stream && task.ahead_.status == Status::possible) --task.ahead_.edges_on_stream;
  if (task.stage_ == Stage::blocked) return false;
  if (task.unmet_.edges != 0)
    offer_as_follower(task, actions);
  else if (is_doomed(task) || task.family_)
    return true;
  else
    make_ready(task, actions);
  return false;
}

void Graph::report(Task& task, State state, Actions& actions) {
  assert(state >= task.state());
  task.state_.store(state, std::memory_order_release);
  if (task.watchers_.empty()) return;
  // Earlier states first, for a task that passes several at once.
  for (const State passed : {State::submitted, State::running, State::complete})
    for (Task::Watcher& watcher : task.watchers_)
      if (watcher.state == passed && passed <= state)
        actions.notices.push_back({Ref(&task), std::move(watcher.callback), state == State::failed ? state : passed});
  std::erase_if(task.watchers_, [&](const Task::Watcher& watcher) { return watcher.state <= state; });
}

// May destroy the task and its queue.
void Graph::advance(Task& task, Actions& actions) {
  if (is_done(task.state())) return;
  Queue& queue = *task.queue_;
  if (task.is_ordered()) {
    advance_ordered(queue, actions);
  } else {
    if (task.stage_ == Stage::blocked && !is_blocked(task)) register_task(task, actions);
    if (task.has_executed()) retire(task, actions);
  }
  if (queue.tasks_.empty()) queue.release();
}

void Graph::advance_ordered(Queue& queue, Actions& actions) {
  Queue::Tasks& tasks = queue.tasks_;
  while (!tasks.empty()) {
    if (tasks.front().has_executed()) {
      retire(tasks.front(), actions);
      continue;
    }
    Task* next = queue.first_blocked_;
    if (!next || is_blocked(*next)) break;
    auto at = tasks.iterator_to(*next);
    if (at != tasks.begin() && (next->kind_.is_fence || std::prev(at)->kind_.is_fence)) break;
    queue.first_blocked_ = ++at == tasks.end() ? nullptr : &*at;
    register_task(*next, actions);
  }
  if (!tasks.empty() && tasks.front().stage_ == Stage::started) report(tasks.front(), State::running, actions);
}

void Graph::register_task(Task& task, Actions& actions) {
  assert(task.stage_ == Stage::blocked);
  task.stage_ = Stage::registered;
  ++registered_;
  if (is_doomed(task)) {
    if (task.unmet_.edges == 0) mark_executed(task, actions);
    return;
  }
  if (task.queue_->options_.timed) task.times_.submitted = Clock::now();
  report(task, State::submitted, actions);
  if (task.kind_.inferred != AccessMask::none()) infer_edges(task);
  if (task.unmet_.edges == 0)
    make_ready(task, actions);
  else
    offer_as_follower(task, actions);
}

// Also marks the tasks that this frees but that have failed meanwhile, and its parent if it is the last child.
void Graph::mark_executed(Task& task, Actions& actions) {
  for (SmallVector<Task*, 2> ending{&task}; !ending.empty();) {
    Task& ended = *ending.back();
    ending.pop_back();
    assert(ended.stage_ != Stage::blocked && !ended.has_executed() && ended.unmet_.edges == 0);
    ended.stage_ = Stage::executed;
    if (tracer) tracer->end(ended.traced, ended.failure_ != nullptr);
    --registered_;
    remove_from_load(ended);
    if (ended.family_) {
      ended.family_.reset();
      if (ended.queue_->options_.timed) note_end_time(ended);
    }
    if (ended.work) {
      ended.cpu_run.reset();
      ended.device_run.reset();
      ended.cut.reset();
      actions.never_run.push_back(std::move(ended.work));
    }
    if (&ended != &task) agenda_.emplace_back(&ended);
    if (!ended.exclusions_.empty())
      ended.exclusions_.release(ended, [&](Job& waiting) { make_ready(Task::of(waiting), actions); });
    for (const auto& [later, is_named] : ended.edges_) {
      if (is_named) pass_on(ended.failure_, *later);
      if (meet_edge(*later, ended.ahead_.is_on_stream, actions)) ending.push_back(later);
    }
  }
}

void Graph::retire(Task& task, Actions& actions) {
  assert(task.stage_ == Stage::executed);
  task.stage_ = Stage::retired;
  Queue* queue = task.queue_;
  if (queue) {
    queue->tasks_.erase(queue->tasks_.iterator_to(task));
    if (queue->barrier_ == &task) queue->barrier_ = nullptr;
  }
  report(task, task.failure_ ? State::failed : State::complete, actions);
  if (task.has_sleepers_) actions.awaited.emplace_back(&task);
  for (auto& [later, is_firm] : task.waits_) {
    --later->unmet_.waits;
    later->unmet_.firm_waits -= is_firm;
    pass_on(task.failure_, *later);
    agenda_.push_back(std::move(later));
  }
  task.waits_.clear();
  if (queue) task.release();
}

void Graph::run_agenda(Actions& actions) {
  // By index, since it grows meanwhile.
  for (std::size_t next = 0; next < agenda_.size(); ++next) advance(*agenda_[next], actions);
  agenda_.clear();
}

}  // namespace heddle::runtime
