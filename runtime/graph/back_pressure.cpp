#include "runtime/graph/back_pressure.h"

#include "runtime/graph/queue.h"

namespace heddle::runtime {
namespace {

// At about 1 KiB a task, a queue this long still fits a core's cache or two.
constexpr std::size_t max_queue_length = 2048;

// The same behind a task that takes long, which may be waiting for the submitter.
constexpr std::size_t max_stalled_length = std::size_t{1} << 18;

// Brief tasks cost less to run than to pass to another thread, but only a submitter that has no backlog runs them
// itself. A worker that takes them as fast as they come would never let it get back to that, so it stops to catch up.
constexpr Duration max_brief_time = std::chrono::microseconds(3);
constexpr std::size_t max_brief_length = 32;

}  // namespace

BackPressure::Length BackPressure::length_of(const Job& job, const WorkerSet& workers) {
  if (job.may_run_long()) return Length::unbounded;
  const bool is_brief = !job.work->traits.may_block && workers.nodes[host_node.index()] &&
                        job.work->pace().value_or(Duration::max()) < max_brief_time;
  return is_brief ? Length::brief : Length::unknown;
}

void BackPressure::note(const Task& added, Length length) {
  if (length != Length::brief || (!added.is_ordered() && added.has_waits())) last_lengthy_ = added.job().number;
  if (length == Length::unbounded) last_unbounded_ = added.job().number;
}

Task* BackPressure::task_to_await(Queue& queue) const {
  Queue::Tasks& tasks = queue.tasks();
  if (tasks.size() < max_brief_length) return nullptr;
  const std::uint64_t oldest = tasks.front().job().number;
  if (!queue.is_blocked() && oldest > last_lengthy_) return &tasks.back();
  if (tasks.size() < (oldest == stalled_at_ ? max_stalled_length : max_queue_length)) return nullptr;
  Task* last = nullptr;
  std::size_t count = 0;
  for (Task& task : tasks) {
    if (task.has_waits() || task.may_block() || ++count > max_queue_length / 2) break;
    last = &task;
  }
  return last;
}

}  // namespace heddle::runtime
