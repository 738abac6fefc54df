#include "runtime/group/grouping.h"

#include <algorithm>
#include <cassert>
#include <mutex>

#include "support/attempt.h"

namespace heddle::runtime {
namespace {

using namespace std::chrono_literals;

// The first task of a group ends only when all of it has run, so a program that waits for that one waits no longer than
// this many take.
constexpr std::size_t max_window_length = 16;

// Other tasks may lie between those of a window, up to this many in a row.
constexpr std::size_t max_others_between = 4;

// A head is ready before the program has submitted the rest. It waits for each for this share of its own time.
constexpr Duration::rep patience_share = 200;
constexpr Duration max_patience = 100us;

// On each core. A shorter task would lose more by passing to another thread than a group could save.
constexpr Duration least_worth_waiting = 50us;

bool has_other_nodes(const Job& job) { return job.workers->nodes != only(host_node); }

}  // namespace

class Grouping::Wait final : public CpuRun {
 public:
  Wait(Grouping& stage, Task& head, Duration patience) : stage_(stage), head_(head), patience_(patience) {}

  CpuPlan plan() override { return {.parts = 1}; }
  void run(Range /*parts*/, Core /*core*/) override { stage_.form(head_, patience_); }
  ~Wait() override { stage_.waiting_ -= has_other_nodes(head_.job()); }

 private:
  Grouping& stage_;
  Task& head_;
  const Duration patience_;
};

// Such work keeps all the cores busy, so little is lost if it waits for work that it has no conflict with. The two can
// then be in one group with a third that uses both their results. But not where another node could run it meanwhile.
void Grouping::line_up(Queue& queue, Order& order) {
  const NodeSet& nodes = queue.workers.nodes;
  order.may_be_grouped = queue.options().ordered && !queue.options().timed && nodes[host_node.index()];
  if (!order.may_be_grouped || nodes.count() > 1) return;
  auto earlier = queue.tasks().rbegin();
  for (std::size_t others = 0; others <= max_others_between && earlier != queue.tasks().rend(); ++others, ++earlier) {
    if (!earlier->may_be_grouped()) continue;
    if (!earlier->has_executed()) order.lined_up_behind = &*earlier;
    return;
  }
}

Grouping::Window Grouping::window_from(Task& head) {
  Window window{{&head}};
  Queue::Tasks& tasks = head.queue()->tasks();
  std::size_t others = 0;
  for (auto task = std::next(tasks.iterator_to(head)); task != tasks.end(); ++task) {
    if (task->stage() == Task::Stage::blocked || window.tasks.size() == max_window_length) return window;
    if (!task->may_be_grouped()) {
      if (++others > max_others_between) return window;
      continue;
    }
    // Only a task that needs nothing else can run now, and only one that needs something is certain not to have begun.
    std::ptrdiff_t edges = 0;
    for (const Task* member : window.tasks) edges += std::ranges::count(member->edges(), &*task, &Task::Edge::later);
    if (task->has_failure() || edges == 0 || edges != task->unmet_edges()) return window;
    window.tasks.push_back(&*task);
    others = 0;
  }
  window.may_grow = true;
  return window;
}

Grouping::Window Grouping::look_from(Task& head) {
  const std::scoped_lock lock(graph_lock_);
  return window_from(head);
}

// The whole window is told, so that the last of a series keeps to the host with the rest.
void Grouping::foresee_saving(Task& head) {
  Job& job = head.job();
  if (!has_other_nodes(job)) return;
  if (!grouper_->may_join(*job.work)) {
    job.saving_in_group = 0;
    return;
  }
  const Window window = look_from(head);
  SmallVector<const Job*, max_window_length> jobs;
  for (Task* task : window.tasks) jobs.push_back(&task->job());
  const double saving = grouper_->likely_saving({jobs.data(), jobs.size()}, job.cores.count);
  for (Task* task : window.tasks)
    if (grouper_->may_join(*task->job().work))
      task->job().saving_in_group = std::max(task->job().saving_in_group, saving);
}

std::unique_ptr<Job> Grouping::begin(Task& head) {
  Job& job = head.job();
  job.has_been_grouped = true;
  foresee_saving(head);
  if (!grouper_->may_join(*job.work) || !prefers_host_(job, false)) return nullptr;
  const std::optional<Duration> pace = job.work->pace();
  const Duration on_each_core = pace.value_or(Duration{}) / job.cores.count;
  if ((pace && on_each_core < least_worth_waiting) || (has_other_nodes(job) && waiting_ != 0)) {
    form(head, {});
    return nullptr;
  }
  std::unique_ptr<Job> wait = job.derive(job.work);
  wait->traced = nullptr;
  wait->looks_for_group = true;
  wait->cpu_run = std::make_unique<Wait>(*this, head, std::min(on_each_core / patience_share, max_patience));
  waiting_ += has_other_nodes(job);
  return wait;
}

void Grouping::form(Task& head, Duration patience) {
  Window window = look_from(head);
  for (Clock::time_point deadline = Clock::now() + patience; window.may_grow && Clock::now() < deadline;) {
    spin_until([&, next_look = Clock::now() + 2us] { return Clock::now() >= next_look; }, patience);
    const Window latest = look_from(head);
    if (latest.tasks.size() > window.tasks.size()) deadline = Clock::now() + patience;
    window = latest;
  }

  // If this fails, each task runs alone and meets its own errors.
  Grouper::Group group;
  attempt([&] {
    SmallVector<const Job*, max_window_length> jobs;
    for (Task* task : window.tasks) {
      if (task != &head && !prefers_host_(task->job(), true)) break;
      jobs.push_back(&task->job());
    }
    if (jobs.size() > 1) group = grouper_->group({jobs.data(), jobs.size()}, head.job().cores.count);
  });
  assert(group.count <= window.tasks.size());
  if (!group.work) {
    for (std::size_t index = 1; index < group.count; ++index) window.tasks[index]->job().has_been_grouped = true;
    return;
  }

  assert(group.count > 1);
  head.job().cpu_run.reset();
  head.job().cut.reset();
  head.job().work = std::move(group.work);
  const std::scoped_lock lock(graph_lock_);
  for (std::size_t index = 1; index < group.count; ++index) {
    Graph::take_ahead(*window.tasks[index]);
    window.tasks[index - 1]->job().next_in_group = &window.tasks[index]->job();
  }
}

}  // namespace heddle::runtime
