// Drives the scheduler: feeds it events from any thread, under one lock, and has the accelerators carry out its
// actions.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "runtime/execute/bursts.h"
#include "runtime/schedule/scheduler.h"

namespace heddle::runtime {

// Is called from the accelerators' threads, with no lock held.
class DeviceListener {
 public:
  virtual void started(Job& job) = 0;
  virtual void is_on_stream(Job& job, const std::function<void()>& let_it_end) = 0;
  virtual void carry_out(Outcomes outcomes) = 0;

 protected:
  ~DeviceListener() = default;
};

class Dispatcher final : Bursts::Owner {
 public:
  // With no executor, it makes threads.
  Dispatcher(Machine machine, std::unique_ptr<Executor> executor, DeviceListener& listener);
  ~Dispatcher();

  bool has_accelerators() const { return has_accelerators_; }

  // As in Scheduler. With the host alone there is nothing to choose, and no copy to keep in step.
  bool exit_early(const Job& job) { return !has_accelerators_ || (scheduler_.may_exit_early(job) && stays_home(job)); }
  // Moves a ready job off its queue's stream, if it gains from running beside that queue's other jobs.
  void choose_stream(Job& job);
  // On the node that it is `behind`, or on any. As Bursts::add.
  std::unique_lock<std::mutex> join_burst(Job& job, std::optional<NodeId> behind);
  // Calls visit(Bursts&) for each stream that may have one open.
  template <class Visit>
  void for_each_bursts(Visit visit) {
    if (!has_had_bursts_.load(std::memory_order_relaxed) || is_abandoned_) return;
    for (const NodeId node : nodes_with_bursts_)
      for (Bursts& each : bursts_[node.index() - 1]) visit(each);
  }
  bool prefers_host(Job& job, bool is_member);
  [[nodiscard]] Outcomes ready(Job& job);
  [[nodiscard]] Outcomes ready_behind(Job& follower, NodeId node);
  [[nodiscard]] Outcomes executed(Job& job, const std::exception_ptr& error);
  void shut_down(Duration patience);  // Waits no longer than that for the evacuation.
  std::vector<WorkerStatistics> statistics();

  bool has_threads() const { return has_threads_; }
  void abandon() { is_abandoned_ = true; }  // In a forked child, where the mutex may be locked for good.

 private:
  bool admit(const Job& job, NodeId node, Duration time, BurstClaim& claim, Pins& its_own) override;
  void burst_ended(NodeId node, BurstClaim& claim, Outcomes retirements) override;

  bool stays_home(const Job& job);
  template <class Event>
  Outcomes send(Event event);
  template <class Event>
  void answer(Event event);
  void perform(Actions actions, Outcomes& outcomes);
  std::exception_ptr open(NodeId node);

  void load(Job& job, DeviceThread thread, Outcomes& outcomes);
  void allocate(const AllocationRequest& request);
  void transfer(Transfer transfer);
  void transfer_directly(Job& job, const Pins& pins);
  void issue(Job& job, const Pins& pins);

  const Accelerator& accelerator(NodeId node) const { return scheduler_.accelerators()[node.index() - 1]; }

  Bursts& bursts(NodeId node, StreamId stream) { return bursts_[node.index() - 1][stream.index()]; }

  DeviceListener& listener_;
  const bool has_accelerators_;
  bool is_abandoned_ = false;
  std::atomic<bool> has_threads_ = false;
  std::atomic<bool> drops_transfers_ = false;
  std::atomic<bool> has_had_bursts_ = false;
  std::atomic<std::uint32_t> streams_chosen_ = 0;
  std::deque<std::deque<Bursts>> bursts_;  // By accelerator and stream.
  std::vector<NodeId> nodes_with_bursts_;

  std::mutex mutex_;  // Guards the rest, and each handle's replicas.
  Scheduler scheduler_;
  std::condition_variable progress_;  // Of the evacuation.
  bool is_shutting_down_ = false;
  bool is_closing_ = false;  // Nothing more may be posted.
  std::unique_ptr<Executor> executor_;
};

}  // namespace heddle::runtime
