// The CPU's back end: a worker thread for each core, and the program's own threads while they wait.
#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "cpu/core_slots.h"
#include "cpu/ready_queue.h"
#include "cpu/team.h"
#include "cpu/topology.h"
#include "runtime/execute/processor.h"
#include "runtime/memory/host_block.h"
#include "support/threads.h"

namespace heddle::cpu {

// Idle threads watch only their own slot, and are called to work that repays it. So a chain of small tasks stays on
// one core, and costs no system call.
class Pool final : public runtime::Processor {
 public:
  Pool(runtime::CpuListener& listener, const Topology& topology);
  ~Pool() override;

  void post(const runtime::CpuJob& job) override;
  void offer(const runtime::CpuJob& job) override;
  void help(const runtime::Interest& interest) override;

  void claim(std::uint32_t core) override;
  bool step(std::uint32_t core) override;
  void drive(std::uint32_t core, const std::stop_token& stop) override;
  void unclaim(std::uint32_t core) override;

 private:
  using Lock = std::unique_lock<SpinLock>;

  // Ready tasks that may use the same cores.
  struct Queue {
    runtime::CoreRange cores;
    ReadyQueue jobs;
  };

  enum class Found { work, nothing, only_others_work };

  // Those that take a lock are entered and left with it held, and release it while they run or wait.
  void work_as(SlotId slot);
  void stop();
  Found run_next(SlotId slot, const runtime::Interest* interest, Lock& lock);
  bool idle(SlotId slot, const runtime::Interest* interest, Lock& lock);
  std::optional<SlotId> take_slot(runtime::CoreRange cores);
  void release_slot(SlotId slot, Lock& lock);  // Leaves the lock released.
  void call_others(SlotId slot, Lock& lock);   // Likewise.
  void sleep(SlotId slot, Lock& lock);
  std::optional<SlotId> slot_under_caller() const;
  Queue* next_queue(SlotId slot);
  void enqueue(const runtime::CpuJob& job);
  void call_to_queues(SlotId origin, CoreSlots::Sleepers& sleepers);

  // In pool_run.cpp: running one task. These are called without the lock.
  runtime::CpuJobs run(const runtime::CpuJob& job, SlotId slot);
  runtime::CpuJobs run_alone(const runtime::CpuJob& job, std::optional<SlotId> slot, std::byte* scratch);
  runtime::CpuJobs lead(const runtime::CpuJob& job, SlotId slot, std::uint32_t width);
  runtime::CpuJobs assist(Team& team, SlotId slot);
  bool recruit(Team& team, std::uint32_t width, bool may_wake, Lock& lock);
  bool repays_waking(const runtime::CpuPlan& plan, Clock::time_point now);
  void run_share(Team& team, SlotId slot, Clock::time_point began, bool may_grow);
  runtime::CpuJobs leave(Team& team);
  runtime::CpuJobs end(const runtime::CpuJob& job, Duration busy, const std::exception_ptr& error);
  std::byte* scratch(SlotId slot, std::size_t bytes);
  static void wake(const CoreSlots::Sleepers& sleepers);

  runtime::CpuListener& listener_;
  const std::uint32_t cores_;
  const std::vector<unsigned> processors_;
  const std::vector<NumaNode> numa_nodes_;
  std::vector<std::optional<SlotId>> slot_on_processor_;  // Empty unless each worker is bound to one processor.
  std::vector<runtime::HostBlock> scratch_;               // By slot, and its holder's.

  alignas(128) SpinLock lock_;  // Guards all below but the threads.
  bool is_stopping_ = false;
  CoreSlots slots_;
  std::vector<std::unique_ptr<Team>> teams_;  // At work, oldest first.
  std::vector<Queue> queues_;
  std::uint64_t enqueued_ = 0;
  std::vector<std::unique_ptr<Team>> spare_teams_;
  Duration burst_work_{};  // Of the parallel tasks that have followed one another closely.
  Clock::time_point burst_seen_;

  std::deque<Thread> threads_;
};

}  // namespace heddle::cpu
