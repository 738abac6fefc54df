// The CPU's back end: a worker thread for each core, and the program's own threads while they wait.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "cpu/core_slots.h"
#include "cpu/ready_queue.h"
#include "cpu/runner.h"
#include "cpu/topology.h"
#include "cpu/tuning.h"
#include "runtime/execute/processor.h"
#include "support/threads.h"

namespace heddle::cpu {

// Idle threads watch only their own slot and the notices of wide teams, and are called to work that repays it. So a
// chain of small tasks stays on one core and costs no system call, and in a series of wide ones only the leader locks.
class Pool final : public runtime::Processor {
 public:
  Pool(runtime::CpuListener& listener, const Topology& topology, Duration idle_spin = tuning::idle_spin);
  ~Pool() override;

  void post(const runtime::CpuJob& job) override;
  void offer(const runtime::CpuJob& job) override;
  void help(const runtime::Interest& interest) override;

  void claim(std::uint32_t core) override;
  bool step(std::uint32_t core) override;
  void drive(std::uint32_t core, const std::stop_token& stop) override;
  void unclaim(std::uint32_t core) override;

  // How often threads have held the lock to look for work.
  std::uint64_t looks();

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
  bool stand_by(SlotId slot, Lock& lock);
  bool wake_others(Lock& lock);
  void keep_freed(const runtime::CpuJobs& freed, SlotId slot);
  std::optional<SlotId> take_slot(runtime::CoreRange cores);
  void release_slot(SlotId slot, Lock& lock);  // Leaves the lock released.
  void call_others(SlotId slot, Lock& lock);   // Likewise.
  void sleep(SlotId slot, Lock& lock);
  std::optional<SlotId> slot_under_caller() const;
  Queue* next_queue(SlotId slot);
  void enqueue(const runtime::CpuJob& job);
  void call_to_queues(SlotId origin, CoreSlots::Sleepers& sleepers);

  const std::uint32_t cores_;
  const Duration idle_spin_;
  const std::vector<unsigned> processors_;
  std::vector<std::optional<SlotId>> slot_on_processor_;  // Empty unless each worker is bound to one processor.

  alignas(128) SpinLock lock_;  // Guards the next five.
  bool is_stopping_ = false;
  CoreSlots slots_;
  std::vector<Queue> queues_;
  std::uint64_t enqueued_ = 0;
  std::uint64_t looks_ = 0;

  Runner runner_;
  std::deque<Thread> threads_;
};

}  // namespace heddle::cpu
