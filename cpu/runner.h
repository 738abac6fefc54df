// Runs one job on the CPU, by one thread or by a team.
#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "cpu/notice_board.h"
#include "cpu/team.h"
#include "cpu/topology.h"
#include "runtime/memory/host_block.h"

namespace heddle::cpu {

class Runner {
 public:
  // The lock guards the slots, and the teams with them.
  Runner(runtime::CpuListener& listener, const Topology& topology, SpinLock& lock, CoreSlots& slots);

  // These are called without the lock, and return the jobs that can start next.
  runtime::CpuJobs run(const runtime::CpuJob& job, SlotId slot);
  runtime::CpuJobs run_alone(const runtime::CpuJob& job, std::optional<SlotId> slot, std::byte* scratch);
  runtime::CpuJobs assist(Team& team, SlotId slot);  // Having joined it.

  const NoticeBoard& notices() const { return notices_; }

  // These need the lock.
  Team* open_team(SlotId slot) const;  // The oldest, or null.
  void call_to_teams(SlotId origin, CoreSlots::Sleepers& sleepers);

 private:
  using Lock = std::unique_lock<SpinLock>;

  runtime::CpuJobs lead(const runtime::CpuJob& job, SlotId slot, std::uint32_t width);
  bool announce(Team& team, std::uint32_t width, bool may_wake, Lock& lock);
  bool recruit(Team& team, std::uint32_t width, bool may_wake, Lock& lock);
  bool repays_waking(const runtime::CpuPlan& plan, Clock::time_point now);
  Duration run_share(Team& team, SlotId slot, Clock::time_point began, bool may_grow);
  runtime::CpuJobs disband(Team& team);
  runtime::CpuJobs end(const runtime::CpuJob& job, Duration busy, const std::exception_ptr& error);
  std::byte* scratch(SlotId slot, std::size_t bytes);

  runtime::CpuListener& listener_;
  const std::uint32_t cores_;
  const std::vector<NumaNode> numa_nodes_;
  std::vector<runtime::HostBlock> scratch_;  // By slot, and its holder's.
  SpinLock& lock_;
  CoreSlots& slots_;
  NoticeBoard notices_;

  alignas(128) std::vector<std::unique_ptr<Team>> teams_;  // At work, oldest first.
  std::vector<std::unique_ptr<Team>> spare_teams_;
  Duration burst_work_{};  // Of the parallel jobs that have followed one another closely.
  Clock::time_point burst_seen_;
};

}  // namespace heddle::cpu
