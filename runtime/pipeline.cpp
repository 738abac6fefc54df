#include "runtime/pipeline.h"

#include <algorithm>

#include "support/attempt.h"

namespace heddle::runtime {

Pipeline::Pipeline(Setup setup)
    : make_processor_(std::move(setup.make_processor)),
      grouping_(std::move(setup.grouper), lock_,
                [this](Job& job, bool is_member) {
                  if (dispatcher_.has_accelerators()) job.chain_behind = graph()->chain_behind(Task::of(job));
                  return dispatcher_.prefers_host(job, is_member);
                }),
      dispatcher_(std::move(setup.machine), std::move(setup.executor), *this) {}

// Each action may give rise to others, in chains that are too long to recurse.
CpuJobs Pipeline::advance(Graph::Actions& actions, bool expects_more) {
  CpuJobs jobs;
  Tasks to_place;
  Graph::Followers followers;
  bool has_joined_burst = false;
  for (std::size_t next = 0, next_follower = 0;;) {
    for (const Ref<Task>& task : actions.awaited) wake_on_word(&task->state_word());
    actions.awaited.clear();
    actions.never_run.clear();
    if (next < actions.ready.size()) {
      Task& task = *actions.ready[next++];
      if ((task.is_recursive() && expand(task, actions, jobs)) || !group(task, jobs)) continue;
      if (dispatcher_.exit_early(task.job())) {
        if (const std::exception_ptr error = execute_on_cpu(task.job(), jobs)) retire(task, error, actions);
        continue;
      }
      dispatcher_.choose_stream(task.job());
      if (join_burst(task, std::nullopt, actions))
        has_joined_burst = true;
      else
        to_place.push_back(&task);
    } else if (next_follower < actions.followers.size()) {
      const Graph::Follower follower = actions.followers[next_follower++];
      if (join_burst(*follower.task, follower.behind, actions))
        has_joined_burst = true;
      else
        followers.push_back(follower);
    } else if (!to_place.empty() || !followers.empty()) {
      place(to_place, followers, actions, jobs);
    } else {
      if (has_joined_burst && !expects_more) dispatcher_.for_each_bursts([](Bursts& bursts) { bursts.close_open(); });
      return jobs;
    }
  }
}

// Returns false if the task is to run whole. An expansion uses no data, so the scheduler never hears of it.
bool Pipeline::expand(Task& task, Graph::Actions& actions, CpuJobs& jobs) {
  Job& job = task.job();
  std::exception_ptr error = attempt([&] {
    const Load load = graph()->load();
    job.cpu_run = job.work->expand(load);
    if (job.cpu_run) graph()->begin_expansion(task);
  });
  if (!error && !job.cpu_run) return false;
  if (tracer) tracer->remark(job.traced, "split into tasks; this is the time to submit them");
  if (!error) error = execute_on_cpu(job, jobs);
  if (error) retire(task, error, actions);
  return true;
}

// Returns whether the task can go on now.
bool Pipeline::group(Task& task, CpuJobs& jobs) {
  if (!task.may_be_grouped() || task.job().has_been_grouped) return true;
  std::unique_ptr<Job> wait;
  std::ignore = attempt([&] { wait = grouping_.begin(task); });
  if (!wait) return true;
  jobs.push_back({wait.get(), wait->cpu_run->plan()});
  std::ignore = wait.release();  // Until it has executed.
  return false;
}

// A task of a timed queue needs an event of its own.
bool Pipeline::join_burst(Task& task, std::optional<NodeId> behind, Graph::Actions& actions) {
  const QueueOptions& options = task.queue()->options();
  if (options.timed) return false;
  const std::unique_lock joined = dispatcher_.join_burst(task.job(), behind);
  if (!joined) return false;
  const LockedGraph locked = graph();
  if (options.reports_running) Graph::start(task, actions);
  Graph::note_on_stream(task, actions);
  post_notices(actions);
  return true;
}

void Pipeline::place(Tasks& tasks, Graph::Followers& followers, Graph::Actions& actions, CpuJobs& jobs) {
  {
    const LockedGraph locked = graph();
    for (Task* task : tasks) task->job().chain_behind = Graph::chain_behind(*task);
    for (const auto& [task, node] : followers) task->job().chain_behind = Graph::chain_behind(*task);
  }
  std::ranges::sort(tasks, {}, [](const Task* task) { return std::pair(-task->job().priority, task->job().number); });
  for (Task* task : tasks) carry_out(dispatcher_.ready(task->job()), actions, jobs);
  tasks.clear();
  for (const auto& [task, node] : followers) carry_out(dispatcher_.ready_behind(task->job(), node), actions, jobs);
  followers.clear();
}

void Pipeline::carry_out(Outcomes outcomes, Graph::Actions& actions, CpuJobs& jobs) {
  const auto add = [&](const Outcomes& more) { outcomes.insert(outcomes.end(), more.begin(), more.end()); };
  // By index, since it grows meanwhile.
  for (std::size_t next = 0; next < outcomes.size(); ++next) {
    const auto [kind, job, error] = outcomes[next];
    Task& task = Task::of(*job);
    switch (kind) {
      case Outcome::Kind::run_on_cpu:
        if (const std::exception_ptr failed = execute_on_cpu(*job, jobs)) add(dispatcher_.executed(*job, failed));
        break;
      case Outcome::Kind::retire: retire(task, error, actions); break;
      case Outcome::Kind::place_again:
        job->chain_behind = graph()->chain_behind(task);
        if (task.may_be_grouped()) std::ignore = attempt([&] { grouping_.foresee_saving(task); });
        add(dispatcher_.ready(*job));
        break;
      case Outcome::Kind::hand_back: {
        job->is_scheduled = false;
        job->node = host_node;
        const LockedGraph locked = graph();
        locked->hand_back(task, actions);
        post_notices(actions);
      }
    }
  }
}

// Returns the error, if it cannot be planned.
std::exception_ptr Pipeline::execute_on_cpu(Job& job, CpuJobs& jobs) {
  return attempt([&] {
    if (!job.cpu_run) job.cpu_run = job.work->on_cpu();
    jobs.push_back({&job, job.cpu_run ? job.cpu_run->plan() : CpuPlan{.expected = Duration{}}});
  });
}

void Pipeline::post(const CpuJobs& jobs) {
  for (const CpuJob& job : jobs) processor_->post(job);
}

void Pipeline::started(Job& job) {
  Task& task = Task::of(job);
  if (job.looks_for_group || !task.queue()->options().reports_running) return;
  Graph::Actions actions;
  const LockedGraph locked = graph();
  Graph::start(task, actions);
  post_notices(actions);
}

void Pipeline::is_on_stream(Job& job, const std::function<void()>& let_it_end) {
  Graph::Actions actions;
  graph()->note_on_stream(Task::of(job), actions);
  let_it_end();
  post(advance(actions));
}

CpuJobs Pipeline::executed(Job& job, Duration time, std::exception_ptr error) {
  Graph::Actions actions;
  Task& task = Task::of(job);
  if (job.looks_for_group) {
    delete &job;
    actions.ready.push_back(&task);
    return advance(actions);
  }
  job.cpu_time = time;
  if (!error && job.cpu_run) {
    error = attempt([&] {
      job.cpu_run->learn(time, job.is_scheduled);
      job.cpu_run->finish();
    });
  }
  if (!job.is_scheduled) {
    retire(task, error, actions);
    return advance(actions);
  }
  CpuJobs jobs;
  carry_out(dispatcher_.executed(job, error), actions, jobs);
  for (const CpuJob& more : advance(actions)) jobs.push_back(more);
  return jobs;
}

void Pipeline::carry_out(Outcomes outcomes) {
  Graph::Actions actions;
  CpuJobs jobs;
  carry_out(std::move(outcomes), actions, jobs);
  post(jobs);
  post(advance(actions));
}

// And the rest of its group.
void Pipeline::retire(Task& task, const std::exception_ptr& error, Graph::Actions& actions) {
  if (tracer) tracer->flush_if_full();
  const FailurePtr failure = error ? failure_from(error) : nullptr;
  if (failure && task.queue()->on_failure) attempt([&] { task.queue()->on_failure(*failure); });
  const bool was_scheduled = task.job().is_scheduled;
  for (Job* next = &task.job(); next;) {
    Job& job = *std::exchange(next, next->next_in_group);
    // Before the task is done, so that whoever waits for it finds its handles released.
    job.cpu_run.reset();
    job.device_run.reset();
    job.cut.reset();
    job.work = {};
    const LockedGraph locked = graph();
    unscheduled_tasks_ += !was_scheduled;
    locked->end(Task::of(job), failure, actions);
    post_notices(actions);
  }
}

void Pipeline::start_threads(bool needs_callbacks) {
  if (is_abandoned_) throw std::runtime_error(why_abandoned);
  if (!processor_) processor_ = make_processor_(*this);
  if (needs_callbacks) has_watchers_ = true;
  if (has_watchers_ && !callbacks_) callbacks_ = std::make_unique<SerialThread>("heddle-callback");
}

// Under the lock, which keeps them in order.
void Pipeline::post_notices(Graph::Actions& actions) {
  if (actions.notices.empty()) return;
  for (Graph::Notice& notice : actions.notices)
    callbacks_->post([notice = std::move(notice)] { notice.callback(notice.state); });
  actions.notices.clear();
}

std::vector<WorkerStatistics> Pipeline::statistics() {
  std::vector<WorkerStatistics> workers = dispatcher_.statistics();
  const LockedGraph locked = graph();
  workers.front().tasks += unscheduled_tasks_;
  return workers;
}

void Pipeline::after_fork_in_child() {
  is_abandoned_ = is_abandoned_ || !graph_.is_idle() || dispatcher_.has_threads();
  if (is_abandoned_) dispatcher_.abandon();
  // Their threads do not exist here, so they cannot be destroyed.
  std::ignore = processor_.release();
  std::ignore = callbacks_.release();
  lock_.unlock();
}

}  // namespace heddle::runtime
