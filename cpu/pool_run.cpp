// How one task is run, by one thread or by a team.
#include <algorithm>

#include "cpu/pool.h"
#include "cpu/thread_state.h"
#include "cpu/tuning.h"
#include "runtime/attempt.h"

namespace heddle::cpu {

using runtime::attempt;
using runtime::Clock;
using runtime::CpuPlan;
using runtime::CpuTask;
using runtime::CpuTasks;
using runtime::Duration;

namespace {

std::uint32_t useful_width(const CpuPlan& plan, std::uint32_t cores) {
  std::uint64_t width = std::min<std::uint64_t>(plan.parts, cores);
  if (plan.expected) width = std::min(width, static_cast<std::uint64_t>(*plan.expected / tuning::min_share));
  return static_cast<std::uint32_t>(width);
}

// Never so many that a task which turns out far longer than expected cannot be balanced.
std::uint64_t min_chunk_parts(const CpuPlan& plan) {
  if (!plan.expected) return 1;
  return plan.parts / static_cast<std::uint64_t>(*plan.expected / tuning::min_chunk);
}

}  // namespace

CpuTasks Pool::run(const CpuTask& job, SeatId seat) {
  std::byte* memory = scratch(seat, job.plan.scratch_bytes);
  if (!memory) return runtime_.end(*job.task, std::make_exception_ptr(std::bad_alloc()));
  const std::uint32_t width = useful_width(job.plan, job.task->cores().count);
  return width > 1 ? lead(job, seat, width) : run_alone(job, memory);
}

CpuTasks Pool::run_alone(const CpuTask& job, std::byte* scratch) {
  runtime_.start(*job.task);
  if (job.plan.parts == 0) return end(job, {}, nullptr);
  const Clock::time_point began = Clock::now();
  const std::exception_ptr error = attempt([&] {
    const DefaultFloatMode float_mode;
    job.task->work().run_parts(0, job.plan.parts, scratch);
  });
  return end(job, Clock::now() - began, error);
}

CpuTasks Pool::lead(const CpuTask& job, SeatId seat, std::uint32_t width) {
  runtime_.start(*job.task);
  const Clock::time_point began = Clock::now();
  Lock lock(lock_);
  if (spare_teams_.empty()) spare_teams_.push_back(std::make_unique<Team>(cores_));
  Team& team = *teams_.emplace_back(std::move(spare_teams_.back()));
  spare_teams_.pop_back();
  team.job = job;
  team.work = &job.task->work();
  team.cores = job.task->cores();
  team.leader = seat;
  team.shares.reset(job.plan.parts, width, min_chunk_parts(job.plan));
  team.busy_time.store(0, std::memory_order_relaxed);
  team.members.store(1, std::memory_order_relaxed);
  team.is_open.store(true, std::memory_order_relaxed);
  const bool has_sleepers = recruit(team, repays_waking(job.plan, began), lock);

  run_share(team, seat, began, has_sleepers);
  runtime::spin_until([&] { return team.members.load(std::memory_order_relaxed) == 1; }, tuning::leader_spin);
  return leave(team);
}

CpuTasks Pool::assist(Team& team, SeatId seat) {
  if (scratch(seat, team.job.plan.scratch_bytes))
    run_share(team, seat, Clock::now(), false);
  else
    team.is_open.store(false, std::memory_order_relaxed);  // Those who have their memory will do it all.
  return leave(team);
}

// Releases the lock. Returns whether it left seats asleep that the team could use.
bool Pool::recruit(Team& team, bool may_wake, Lock& lock) {
  Seats::Sleepers sleepers;
  const bool has_sleepers =
      seats_.call(team.cores, team.shares.count() - 1, team.leader, may_wake ? &sleepers : nullptr) != 0;
  lock.unlock();
  wake(sleepers);
  return has_sleepers;
}

// A series of short tasks repays waking a core as one long one does, since the core then spins between them.
bool Pool::repays_waking(const CpuPlan& plan, Clock::time_point now) {
  if (now - std::exchange(burst_seen_, now) > tuning::idle_spin) burst_work_ = {};
  burst_work_ = std::min(tuning::worth_waking, burst_work_ + plan.expected.value_or(tuning::worth_waking));
  return burst_work_ == tuning::worth_waking;
}

void Pool::run_share(Team& team, SeatId seat, Clock::time_point began, bool has_sleepers) {
  // Counted from the leader, who must take share 0.
  const std::uint32_t rank = (seat.index() + team.cores.count - team.leader.index()) % team.cores.count;
  std::byte* memory = scratch_[seat.index()].data();
  const DefaultFloatMode float_mode;
  team.shares.take_all(rank, [&](std::uint64_t first, std::uint64_t end) {
    if (const std::exception_ptr error = attempt([&] { team.work->run_parts(first, end, memory); })) {
      const Lock lock(lock_);
      team.error = error;
    }
    if (has_sleepers && Clock::now() - began > tuning::worth_waking) {  // It is longer than was expected.
      Lock lock(lock_);
      has_sleepers = recruit(team, true, lock);
    }
  });
  team.is_open.store(false, std::memory_order_relaxed);
  team.busy_time.fetch_add((Clock::now() - began).count(), std::memory_order_relaxed);
}

CpuTasks Pool::leave(Team& team) {
  if (!team.leave()) return {};
  const CpuTask job = team.job;
  const Duration busy(team.busy_time.load(std::memory_order_relaxed));
  Lock lock(lock_);
  const std::exception_ptr error = std::exchange(team.error, nullptr);
  const auto found = std::ranges::find(teams_, &team, &std::unique_ptr<Team>::get);
  spare_teams_.push_back(std::move(*found));
  teams_.erase(found);
  lock.unlock();
  return end(job, busy, error);
}

CpuTasks Pool::end(const CpuTask& job, Duration busy, const std::exception_ptr& error) {
  return runtime_.end(*job.task, error ? error : attempt([&] { job.task->work().finish_on_cpu(busy); }));
}

// Null if there is no memory for it.
std::byte* Pool::scratch(SeatId seat, std::size_t bytes) {
  runtime::HostBlock& block = scratch_[seat.index()];
  const bool is_excessive = block.size() > std::max(bytes, tuning::max_kept_scratch_bytes);
  if (block.data() && block.size() >= bytes && !is_excessive) return block.data();
  block = {};
  try {
    block = runtime::HostBlock(bytes);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  return block.data();
}

}  // namespace heddle::cpu
