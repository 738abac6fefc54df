// The CPU's back end: a worker thread for each core, and the program's own threads while they wait.
#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "cpu/ready_queue.h"
#include "cpu/seats.h"
#include "cpu/team.h"
#include "cpu/topology.h"
#include "runtime/host_block.h"
#include "runtime/processor.h"
#include "runtime/runtime.h"
#include "support/threads.h"

namespace heddle::cpu {

// Idle threads watch only their own seat, and are called to work that repays it. So a chain of small tasks stays on
// one core, and costs no system call.
class Pool final : public runtime::Processor {
 public:
  Pool(runtime::Runtime& runtime, const Topology& topology);
  ~Pool() override;

  void post(const runtime::CpuTask& job) override;
  void offer(const runtime::CpuTask& job) override;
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
  void work_as(SeatId seat);
  void stop();
  Found run_next(SeatId seat, const runtime::Interest* interest, Lock& lock);
  bool idle(SeatId seat, const runtime::Interest* interest, Lock& lock);
  std::optional<SeatId> seat_guest(runtime::CoreRange cores);
  void unseat_guest(SeatId seat, Lock& lock);  // Leaves the lock released.
  void call_others(SeatId seat, Lock& lock);   // Likewise.
  void sleep(SeatId seat, Lock& lock);
  std::optional<SeatId> seat_under_caller() const;
  Queue* next_queue(SeatId seat);
  void enqueue(const runtime::CpuTask& job);
  void call_to_queues(SeatId origin, Seats::Sleepers& sleepers);

  // In pool_run.cpp: running one task. These are called without the lock.
  runtime::CpuTasks run(const runtime::CpuTask& job, SeatId seat);
  runtime::CpuTasks run_alone(const runtime::CpuTask& job, std::optional<SeatId> seat, std::byte* scratch);
  runtime::CpuTasks lead(const runtime::CpuTask& job, SeatId seat, std::uint32_t width);
  runtime::CpuTasks assist(Team& team, SeatId seat);
  bool recruit(Team& team, std::uint32_t width, bool may_wake, Lock& lock);
  bool repays_waking(const runtime::CpuPlan& plan, Clock::time_point now);
  void run_share(Team& team, SeatId seat, Clock::time_point began, bool may_grow);
  runtime::CpuTasks leave(Team& team);
  runtime::CpuTasks end(const runtime::CpuTask& job, Duration busy, const std::exception_ptr& error);
  std::byte* scratch(SeatId seat, std::size_t bytes);
  static void wake(const Seats::Sleepers& sleepers);

  runtime::Runtime& runtime_;
  const std::uint32_t cores_;
  const std::vector<unsigned> processors_;
  const std::vector<NumaNode> numa_nodes_;
  std::vector<std::optional<SeatId>> seat_on_processor_;  // Empty unless each worker is bound to one processor.
  std::vector<runtime::HostBlock> scratch_;               // By seat, and its holder's.

  alignas(128) SpinLock lock_;  // Guards all below but the threads.
  bool is_stopping_ = false;
  Seats seats_;
  std::vector<std::unique_ptr<Team>> teams_;  // At work, oldest first.
  std::vector<Queue> queues_;
  std::uint64_t enqueued_ = 0;
  std::vector<std::unique_ptr<Team>> spare_teams_;
  Duration burst_work_{};  // Of the parallel tasks that have followed one another closely.
  Clock::time_point burst_seen_;

  std::deque<Thread> threads_;
};

}  // namespace heddle::cpu
