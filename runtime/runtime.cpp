#include "runtime/runtime.h"

#include <algorithm>
#include <thread>

namespace heddle::runtime {

using namespace std::chrono_literals;
using LockedGraph = Pipeline::LockedGraph;

void Runtime::Batch::add(Queue& queue, std::span<Entry> entries) {
  Pipeline& pipeline = runtime_.pipeline_;
  for (auto& [task, order] : entries) {
    Job& job = task.job();
    const Traits& traits = job.work->traits;
    if (traits.is_prepared_early && (traits.affinity == Affinity::host || queue.workers.nodes[host_node.index()]))
      job.cpu_run = job.work->on_cpu();
    order.may_be_grouped = !traits.is_recursive && pipeline.grouping().may_join(*job.work);
  }
  const LockedGraph graph = pipeline.graph();
  pipeline.start_threads();
  for (auto& [task, order] : entries) {
    const BackPressure::Length length = BackPressure::length_of(task.job(), queue.workers);
    if (order.may_be_grouped) Grouping::line_up(queue, order);
    graph->add(queue, task, order, actions_);
    queue.back_pressure.note(task, length);
  }
  pipeline.post_notices(actions_);
  if (Task* awaited = queue.back_pressure.task_to_await(queue)) {
    to_await_ = Ref(awaited);
    too_long_ = &queue;
  }
}

void Runtime::Batch::start(bool may_wait) {
  Pipeline& pipeline = runtime_.pipeline_;
  const CpuJobs jobs = pipeline.advance(actions_, true);
  if (!may_wait) return pipeline.post(jobs);
  for (const CpuJob& job : jobs) pipeline.processor()->offer(job);
  pipeline.dispatcher().for_each_bursts([](Bursts& bursts) { bursts.end_full(); });
  if (to_await_) runtime_.hold_back(*too_long_, *to_await_);
}

Ref<Task> Runtime::submit(Queue& queue, WorkPtr work, Waits waits, Order::Kind kind) {
  Ref<Task> task = Task::make(std::move(work));
  Batch batch(*this);
  batch.add(queue, {*task, {.kind = kind, .waits = waits}});
  batch.start(true);
  return task;
}

// Each task has the waits, since one that has already failed would stop only the first. The outer accesses stand for
// the others only if all are registered at once; where tasks are registered one by one, each is ordered as any other.
Runtime::Replay Runtime::replay(Queue& queue, const Recording& recording, Waits waits, bool ends_in_marker) {
  const std::span steps = recording.steps();
  const QueueOptions options = [&] {
    const LockedGraph locked = graph();
    return queue.options();
  }();
  const bool is_registered_at_once = options.ordered && !recording.has_fence();
  SmallVector<Ref<Task>, 16> tasks;
  std::size_t edges = 0;
  for (const Recording::Step& step : steps) {
    tasks.push_back(Task::make(step.work));
    tasks.back()->job().steps_left = static_cast<std::uint32_t>(steps.size() + 1 - tasks.size());
    edges += step.follows.size();
  }
  if (ends_in_marker || tasks.empty()) tasks.push_back(Task::make(make_ref<Work>()));

  SmallVector<Ref<Task>, 16> follows;
  SmallVector<Task*, 16> all_waits;
  follows.reserve(edges);  // So that the spans stay valid.
  all_waits.reserve(options.ordered ? 0 : tasks.size() * (waits.size() + 1));
  SmallVector<Batch::Entry, 16> entries;
  entries.reserve(tasks.size());
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    Order& order = entries.emplace_back(Batch::Entry{*tasks[index], {.waits = waits}}).order;
    if (!options.ordered && index != 0) {
      all_waits.insert(all_waits.end(), waits.begin(), waits.end());
      all_waits.push_back(tasks[index - 1].get());
      order.waits = std::span(all_waits.data(), all_waits.size()).last(waits.size() + 1);
    } else if (is_registered_at_once && index < steps.size()) {
      for (const std::uint32_t earlier : steps[index].follows) follows.push_back(tasks[earlier]);
      order.follows = std::span(follows.data(), follows.size()).last(steps[index].follows.size());
      order.inferred = steps[index].outer_accesses;
    }
  }
  Batch batch(*this);
  batch.add(queue, std::span(entries.data(), entries.size()));
  batch.start(true);
  return {tasks.front(), tasks.back()};
}

void Runtime::hold_back(Queue& queue, Task& awaited) {
  constexpr Duration patience = 20ms;
  constexpr Duration between_looks = 200us;
  LockedGraph locked = graph();
  const auto oldest = [&] { return queue.tasks().empty() ? 0 : queue.tasks().front().job().number; };
  std::uint64_t seen = oldest();
  if (!queue.back_pressure.needs_care(seen)) {
    locked.unlock();
    wait(awaited, true);
    return;
  }
  for (Clock::time_point since = Clock::now(); !is_done(awaited.state());) {
    locked.unlock();
    std::this_thread::sleep_for(between_looks);
    locked.lock();
    if (std::exchange(seen, oldest()) != oldest()) since = Clock::now();
    if (Clock::now() - since >= patience) return queue.back_pressure.note_stall(seen);
  }
}

State Runtime::wait(Task& task, bool with_earlier) {
  const Interest interest(task, with_earlier);
  const auto is_pending = [&] { return !interest.is_met() && task.queue(); };
  if (const WaitHook hook = wait_hook_; hook && is_pending() && !pipeline_.is_abandoned()) hook(task, with_earlier);
  if (is_pending()) pipeline_.dispatcher().for_each_bursts([&](Bursts& bursts) { bursts.hurry(&task.job()); });
  if (is_pending() && pipeline_.processor()) pipeline_.processor()->help(interest);
  if (!interest.is_met()) {
    const LockedGraph locked = graph();
    Graph::note_sleeper(task);
    if (pipeline_.is_abandoned())
      Graph::abandon(task, std::make_shared<Failure>(Failure::Cause::execution, Pipeline::why_abandoned));
  }
  State state = task.state();
  for (; !is_done(state); state = task.state()) sleep_while(task.state_word(), state);
  await_callbacks();
  return state;
}

// Programs tend to assume that a task's callbacks have run once it has been waited for. But a callback may need a
// mutex that the waiter holds, so the wait for them is short.
void Runtime::await_callbacks() {
  if (tracer) tracer->flush();  // So that a crash loses nothing that the program has waited for.
  if (!pipeline_.has_watchers()) return;
  LockedGraph locked = graph();  // Whoever reported the task done has then posted them.
  SerialThread* callbacks = pipeline_.callbacks();
  locked.unlock();
  if (callbacks) callbacks->catch_up(20ms);
}

void Runtime::finish(Queue& queue) {
  LockedGraph locked = graph();
  Queue::Tasks& tasks = queue.tasks();
  const auto is_earlier = [last = queue.submitted()](const Task& task) { return task.job().number <= last; };
  if (pipeline_.is_abandoned() && !tasks.empty()) throw std::runtime_error(Pipeline::why_abandoned);
  while (!tasks.empty() && is_earlier(tasks.front())) {
    const Ref<Task> newest(&*std::find_if(tasks.rbegin(), tasks.rend(), is_earlier));
    locked.unlock();
    wait(*newest, true);
    locked.lock();
  }
  locked.unlock();
  await_callbacks();
}

void Runtime::flush() {
  pipeline_.dispatcher().for_each_bursts([](Bursts& bursts) { bursts.flush(); });
}

Ref<Task> Runtime::newest(Queue& queue) {
  const LockedGraph locked = graph();
  if (queue.tasks().empty()) return {};
  pipeline_.start_threads();
  return Ref(&queue.tasks().back());
}

void Runtime::set_options(Queue& queue, QueueOptions options) {
  while (!graph()->set_options(queue, options)) finish(queue);
}

void Runtime::notify(Task& task, State state, Task::Callback callback) {
  LockedGraph locked = graph();
  if (task.queue() && task.state() < state) pipeline_.start_threads(true);
  if (Graph::watch(task, state, callback)) return;
  const State now = task.state();
  locked.unlock();
  callback(now == State::failed ? now : state);
}

bool Runtime::complete(Task& user_event, FailurePtr failure) {
  Graph::Actions actions;
  LockedGraph locked = graph();
  if (is_done(user_event.state())) return false;
  if (!user_event.waits().empty()) pipeline_.start_threads();
  locked->complete(user_event, std::move(failure), actions);
  // Its own come first.
  auto& notices = actions.notices;
  const auto others =
      std::ranges::find_if(notices, [&](const auto& notice) { return notice.task.get() != &user_event; });
  const std::vector own(std::move_iterator(notices.begin()), std::move_iterator(others));
  notices.erase(notices.begin(), others);
  pipeline_.post_notices(actions);
  locked.unlock();
  pipeline_.post(pipeline_.advance(actions));
  for (const Graph::Notice& notice : own) notice.callback(notice.state);
  return true;
}

Processor& Runtime::processor() {
  const LockedGraph locked = graph();
  pipeline_.start_threads();
  return *pipeline_.processor();
}

}  // namespace heddle::runtime
