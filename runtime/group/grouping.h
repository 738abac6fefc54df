// The stage between the graph and the scheduler. It finds the window of tasks that are lined up behind a ready one, and
// has a Grouper make them one job.
#pragma once

#include <atomic>
#include <functional>

#include "runtime/graph/graph.h"
#include "runtime/group/grouper.h"
#include "support/threads.h"

namespace heddle::runtime {

class Grouping {
 public:
  // Whether the scheduler would run the job on the host; for a `member` of a window, with no transfer.
  using PrefersHost = std::function<bool(Job& job, bool is_member)>;

  struct Window {
    SmallVector<Task*, 16> tasks;  // The first is ready. The rest stay as they are until that has executed.
    bool may_grow = false;         // By tasks that have yet to be submitted.
  };

  // The grouper may be null.
  Grouping(std::unique_ptr<Grouper> grouper, SpinLock& graph_lock, PrefersHost prefers_host)
      : grouper_(std::move(grouper)), graph_lock_(graph_lock), prefers_host_(std::move(prefers_host)) {}

  bool may_join(const Work& work) const {
    return work.traits.divisible_items != 0 && !work.traits.is_fence && grouper_ && grouper_->may_join(work);
  }

  // These two need the graph's lock. The first is for work that may join, which is about to be added.
  static void line_up(Queue& queue, Order& order);
  static Window window_from(Task& head);

  // For a ready task that may be grouped. Its job then has the group's work, if there is one. The rest of its window
  // may have yet to be submitted, so this may instead return a job that looks for it on the CPU, in the task's place.
  std::unique_ptr<Job> begin(Task& head);

  // For a task that may be grouped and is about to be placed: notes in its job what leaving the host would give up.
  void foresee_saving(Task& head);

 private:
  class Wait;

  Window look_from(Task& head);
  void form(Task& head, Duration patience);

  const std::unique_ptr<Grouper> grouper_;
  SpinLock& graph_lock_;
  const PrefersHost prefers_host_;
  std::atomic<std::uint32_t> waiting_ = 0;  // Heads that other nodes could take, and that the scheduler cannot see.
};

}  // namespace heddle::runtime
