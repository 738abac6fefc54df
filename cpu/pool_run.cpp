// How one task is run, by one thread or by a team.
#include <algorithm>

#include "cpu/pool.h"
#include "cpu/thread_state.h"
#include "cpu/tuning.h"
#include "runtime/trace/tracer.h"
#include "support/arithmetic.h"
#include "support/attempt.h"

namespace heddle::cpu {

using runtime::CpuPlan;
using runtime::CpuTask;
using runtime::CpuTasks;

namespace {

std::uint32_t useful_width(const CpuPlan& plan, std::uint32_t cores) {
  std::uint64_t width = std::min<std::uint64_t>(plan.parts, cores);
  if (plan.expected) width = std::min(width, static_cast<std::uint64_t>(*plan.expected / tuning::min_share));
  return static_cast<std::uint32_t>(width);
}

// For a task that is expected to take at least two shares' time, if anything.
std::uint64_t min_chunk_parts(const CpuPlan& plan) {
  if (!plan.expected) return 1;
  return plan.parts / static_cast<std::uint64_t>(*plan.expected / tuning::min_chunk);
}

}  // namespace

CpuTasks Pool::run(const CpuTask& given, SeatId seat) {
  const CpuTask job = given.task->work().runs_in_tiles ? runtime_.gather(given) : given;
  std::byte* memory = scratch(seat, job.plan.scratch_bytes);
  if (!memory) return runtime_.end(*job.task, std::make_exception_ptr(std::bad_alloc()));
  if (job.task->work().needs_core) job.task->work().core = seat.index();
  const std::uint32_t width = useful_width(job.plan, job.task->cores().count);
  return width > 1 ? lead(job, seat, width) : run_alone(job, seat, memory);
}

// Times a sample first. If the task is far longer than was expected, the rest is returned as a task to be shared.
CpuTasks Pool::run_alone(const CpuTask& job, std::optional<SeatId> seat, std::byte* scratch) {
  constexpr std::uint64_t sample_fraction = 16;
  runtime_.start(*job.task);
  if (job.plan.parts == 0) return end(job, {}, nullptr);
  const std::uint64_t sample = divide_up(job.plan.parts, job.plan.is_surely_tiny ? 1 : sample_fraction);
  const std::uint64_t rest = job.plan.parts - sample;
  Duration busy{};
  std::exception_ptr error;
  const auto run_parts = [&, began = Clock::now()](std::uint64_t first, std::uint64_t count) {
    const DefaultFloatMode float_mode;
    error = attempt([&] { job.task->work().run_parts(first, first + count, scratch); });
    busy = Clock::now() - began;
  };

  {
    const runtime::Span span(job.task->work(), seat ? std::optional(seat->index()) : std::nullopt);
    run_parts(job.first_part, sample);
    if (!error && busy > tuning::worth_waking && rest > 1 && job.task->cores().count > 1) {
      const Duration expected = busy * static_cast<Duration::rep>(rest / sample);
      return {{job.task, {rest, job.plan.scratch_bytes, expected}, job.first_part + sample}};
    }
    if (!error && rest != 0) run_parts(job.first_part + sample, rest);
  }
  return end(job, busy, error);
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
  team.shares.reset(job.first_part, job.plan.parts, width, min_chunk_parts(job.plan));
  team.busy_time.store(0, std::memory_order_relaxed);
  team.members.store(1, std::memory_order_relaxed);
  team.is_open.store(true, std::memory_order_relaxed);
  const bool is_full = recruit(team, width, repays_waking(job.plan, began), lock) && width == team.cores.count;

  run_share(team, seat, began, !is_full);
  spin_until([&] { return team.members.load(std::memory_order_relaxed) == 1; }, tuning::leader_spin);
  return leave(team);
}

CpuTasks Pool::assist(Team& team, SeatId seat) {
  if (scratch(seat, team.job.plan.scratch_bytes))
    run_share(team, seat, Clock::now(), false);
  else
    team.is_open.store(false, std::memory_order_relaxed);  // Those who have their memory will do it all.
  return leave(team);
}

// Releases the lock. Returns whether enough seats were free.
bool Pool::recruit(Team& team, std::uint32_t width, bool may_wake, Lock& lock) {
  Seats::Sleepers sleepers;
  const bool has_enough = seats_.call(team.cores, width - 1, team.leader, may_wake ? &sleepers : nullptr);
  lock.unlock();
  wake(sleepers);
  return has_enough;
}

// A series of short tasks repays waking a core as one long one does, since the core then spins between them.
bool Pool::repays_waking(const CpuPlan& plan, Clock::time_point now) {
  if (now - std::exchange(burst_seen_, now) > tuning::idle_spin) burst_work_ = {};
  burst_work_ = std::min(tuning::worth_waking, burst_work_ + plan.expected.value_or(tuning::worth_waking));
  return burst_work_ == tuning::worth_waking;
}

void Pool::run_share(Team& team, SeatId seat, Clock::time_point began, bool may_grow) {
  const ShareOrder order = share_order(seat, team.leader, team.cores, team.shares.count(), numa_nodes_);
  std::byte* memory = scratch_[seat.index()].data();
  std::optional<runtime::Span> span;
  const DefaultFloatMode float_mode;
  team.shares.take_all(order, [&](std::uint64_t first, std::uint64_t end) {
    if (runtime::tracer && !span) span.emplace(*team.work, seat.index());
    if (const std::exception_ptr error = attempt([&] { team.work->run_parts(first, end, memory); })) {
      const Lock lock(lock_);
      team.error = error;
    }
    if (may_grow && Clock::now() - began > tuning::worth_waking) {  // It is longer than was expected.
      may_grow = false;
      team.shares.allow_any_chunk();
      Lock lock(lock_);
      recruit(team, useful_width({team.job.plan.parts}, team.cores.count), true, lock);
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
  if (job.first_part != 0)
    busy += busy / static_cast<Duration::rep>(std::max<std::uint64_t>(job.plan.parts / job.first_part, 1));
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
