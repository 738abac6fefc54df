// Finds the tasks that are lined up behind one on the CPU, so that it can run them tile by tile along with its own
// work.
#include <algorithm>
#include <iterator>

#include "runtime/dispatcher.h"
#include "runtime/runtime.h"
#include "support/attempt.h"

namespace heddle::runtime {
namespace {

using namespace std::chrono_literals;

// The first task of a chain ends only when all of it has run, so a program that waits for that one waits no longer
// than this many take.
constexpr std::size_t max_chain_length = 16;
// Other tasks may lie between those of a chain, up to this many in a row.
constexpr std::size_t max_others_between = 4;

// The first task of a chain is ready before the program has submitted the rest. It waits for each for this share of its
// own time.
constexpr Duration::rep patience_share = 200;
constexpr Duration max_patience = 100us;

}  // namespace

// Such work keeps all the cores busy, so little is lost if it waits for work that it has no conflict with. The two can
// then be in one chain with a third that uses both their results. But not where another node could run it meanwhile.
void Graph::line_up(Task& task) {
  const NodeSet& nodes = task.workers().nodes;
  task.runs_in_tiles_ = task.ordered_ && !task.is_fence_ && !task.is_linked_ && nodes[host_node.index()];
  if (!task.runs_in_tiles_ || nodes.count() > 1) return;
  auto earlier = task.sequence_->tasks_.iterator_to(task);
  for (std::size_t others = 0; others <= max_others_between && earlier != task.sequence_->tasks_.begin(); ++others) {
    if (!(--earlier)->runs_in_tiles_) continue;
    if (!earlier->has_ended()) follow(task, *earlier);
    return;
  }
}

Graph::Chain Graph::chain_behind(Task& head) {
  Chain chain;
  SmallVector<const Task*, max_chain_length> members{&head};
  Sequence::TaskList& tasks = head.sequence_->tasks_;
  std::size_t others = 0;
  for (auto task = std::next(tasks.iterator_to(head)); task != tasks.end(); ++task) {
    if (task->stage_ == Task::Stage::held || members.size() == max_chain_length) return chain;
    if (!task->runs_in_tiles_) {
      if (++others > max_others_between) return chain;
      continue;
    }
    // Only a task that waits for nothing else can run now, and only one that waits at all is certain not to have begun.
    std::ptrdiff_t awaited = 0;
    for (const Task* member : members) awaited += std::ranges::count(member->conflicting_, &*task);
    if (task->failure_ || awaited == 0 || awaited != task->unmet_conflicts_) return chain;
    members.push_back(&*task);
    chain.followers.push_back(&*task);
    others = 0;
  }
  chain.may_grow = true;
  return chain;
}

bool Runtime::keep_on_host(Task& task) {
  Lock lock(lock_);
  Graph::measure_chain(task);
  lock.unlock();
  return dispatcher_->keep_on_host(task);
}

CpuTask Runtime::gather(const CpuTask& job) {
  Task& head = *job.task;
  if (!head.runs_in_tiles_ || job.first_part != 0 || job.plan.parts == 0) return job;
  const std::uint32_t cores = head.cores().count;
  const Duration patience = std::min(job.plan.expected.value_or(Duration{}) / cores / patience_share, max_patience);
  const auto look = [&] {
    const Lock lock(lock_);
    return Graph::chain_behind(head);
  };

  Graph::Chain chain = look();
  for (Clock::time_point deadline = Clock::now() + patience; chain.may_grow && Clock::now() < deadline;) {
    spin_until([&, next_look = Clock::now() + 2us] { return Clock::now() >= next_look; }, patience);
    const Graph::Chain latest = look();
    if (latest.followers.size() > chain.followers.size()) deadline = Clock::now() + patience;
    chain = latest;
  }

  std::optional<CpuPlan> plan;
  // If this fails, each task runs alone and meets its own errors.
  attempt([&] {
    SmallVector<Work*, max_chain_length> works;
    for (Task* task : chain.followers) {
      if (dispatcher_ && !keep_on_host(*task)) break;
      works.push_back(&task->work());
    }
    if (!works.empty()) plan = head.work().take_on({works.data(), works.size()}, cores);
  });
  return {&head, plan.value_or(job.plan)};
}

}  // namespace heddle::runtime
