#include "cpu/runner.h"

#include <algorithm>
#include <bit>

#include "cpu/thread_state.h"
#include "cpu/tuning.h"
#include "runtime/trace/tracer.h"
#include "support/arithmetic.h"
#include "support/attempt.h"

namespace heddle::cpu {

using runtime::CpuJob;
using runtime::CpuJobs;
using runtime::CpuPlan;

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

// Several whole rows, as long as each thread has enough such grains to finish with the others.
std::uint64_t grain_of(const CpuPlan& plan, std::uint32_t width) {
  constexpr std::uint64_t most_rows = 8;
  constexpr std::uint64_t least_grains = 12;
  if (plan.row_parts <= 1) return 1;
  const std::uint64_t rows = std::bit_floor(std::min(plan.parts / plan.row_parts / width / least_grains, most_rows));
  return std::max<std::uint64_t>(rows * plan.row_parts, 1);
}

}  // namespace

Runner::Runner(runtime::CpuListener& listener, const Topology& topology, SpinLock& lock, CoreSlots& slots)
    : listener_(listener),
      cores_(topology.cores),
      numa_nodes_(topology.nodes_of_cores()),
      scratch_(cores_),
      lock_(lock),
      slots_(slots),
      notices_(cores_) {}

Team* Runner::open_team(SlotId slot) const {
  const auto found = std::ranges::find_if(
      teams_, [&](const auto& team) { return team->has_parts_left() && team->cores.contains(slot.index()); });
  return found == teams_.end() ? nullptr : found->get();
}

void Runner::call_to_teams(SlotId origin, CoreSlots::Sleepers& sleepers) {
  for (const auto& team : teams_)
    if (team->has_parts_left()) slots_.call(team->cores, team->shares.count(), origin, &sleepers);
}

CpuJobs Runner::run(const CpuJob& job, SlotId slot) {
  std::byte* memory = scratch(slot, job.plan.scratch_bytes);
  if (!memory) return end(job, {}, std::make_exception_ptr(std::bad_alloc()));
  const std::uint32_t width = useful_width(job.plan, job.job->cores.count);
  return width > 1 ? lead(job, slot, width) : run_alone(job, slot, memory);
}

// Times a sample first. If the task is far longer than was expected, the rest is returned as a task to be shared.
CpuJobs Runner::run_alone(const CpuJob& job, std::optional<SlotId> slot, std::byte* scratch) {
  constexpr std::uint64_t sample_fraction = 16;
  listener_.started(*job.job);
  if (job.plan.parts == 0) return end(job, {}, nullptr);
  const std::uint64_t sample = divide_up(job.plan.parts, job.plan.is_surely_tiny ? 1 : sample_fraction);
  const std::uint64_t rest = job.plan.parts - sample;
  Duration busy{};
  std::exception_ptr error;
  const auto run_parts = [&, began = Clock::now()](std::uint64_t first, std::uint64_t count) {
    const DefaultFloatMode float_mode;
    error = attempt([&] { job.job->cpu_run->run({first, first + count}, {scratch, slot.value_or(SlotId{}).index()}); });
    busy = Clock::now() - began;
  };

  {
    const runtime::Span span(job.job->traced, slot ? std::optional(slot->index()) : std::nullopt);
    run_parts(job.first_part, sample);
    if (!error && busy > tuning::worth_waking && rest > 1 && job.job->cores.count > 1) {
      const Duration expected = busy * static_cast<Duration::rep>(rest / sample);
      return {{job.job,
               {.parts = rest,
                .scratch_bytes = job.plan.scratch_bytes,
                .expected = expected,
                .row_parts = job.plan.row_parts},
               job.first_part + sample}};
    }
    if (!error && rest != 0) run_parts(job.first_part + sample, rest);
  }
  return end(job, busy, error);
}

CpuJobs Runner::lead(const CpuJob& job, SlotId slot, std::uint32_t width) {
  listener_.started(*job.job);
  const Clock::time_point began = Clock::now();
  Lock lock(lock_);
  if (spare_teams_.empty()) spare_teams_.push_back(std::make_unique<Team>(cores_));
  Team& team = *teams_.emplace_back(std::move(spare_teams_.back()));
  spare_teams_.pop_back();
  team.job = job;
  team.cores = job.job->cores;
  team.leader = slot;
  team.shares.reset(job.first_part, job.plan.parts, width, min_chunk_parts(job.plan), grain_of(job.plan, width));
  team.is_open.store(true, std::memory_order_relaxed);
  team.members.begin();
  const bool is_full = announce(team, width, repays_waking(job.plan, began), lock) && width == team.cores.count;

  const Duration busy = run_share(team, slot, began, !is_full);
  spin_until([&] { return team.members.count() == 1; }, tuning::leader_spin);
  return team.members.leave_as_leader(busy) ? disband(team) : CpuJobs();
}

// A worker that has come by an old notice may be in a team of other cores.
CpuJobs Runner::assist(Team& team, SlotId slot) {
  Duration busy{};
  if (team.cores.contains(slot.index())) {
    if (scratch(slot, team.job.plan.scratch_bytes))
      busy = run_share(team, slot, Clock::now(), false);
    else
      team.close();  // Those who have their memory will do it all.
  }
  return team.members.leave(slot, busy) ? disband(team) : CpuJobs();
}

// As `recruit`, but by a notice if the team is wide and has no other to compete with.
bool Runner::announce(Team& team, std::uint32_t width, bool may_wake, Lock& lock) {
  if (teams_.size() > 1 || team.cores.count != cores_ || width < std::min(cores_, tuning::least_width_for_a_notice))
    return recruit(team, width, may_wake, lock);
  notices_.post(team, width);
  CoreSlots::Sleepers sleepers;
  bool has_enough = slots_.call_sleepers(team.leader, width - 1, may_wake ? &sleepers : nullptr);
  // A notice reaches only the slots that follow the leader's. Others stand in for those that are busy.
  if (!has_enough && width < cores_)
    has_enough = slots_.call(team.cores, width - 1, team.leader, may_wake ? &sleepers : nullptr);
  lock.unlock();
  CoreSlots::wake(sleepers);
  return has_enough;
}

// Releases the lock. Returns whether enough slots were free.
bool Runner::recruit(Team& team, std::uint32_t width, bool may_wake, Lock& lock) {
  CoreSlots::Sleepers sleepers;
  const bool has_enough = slots_.call(team.cores, width - 1, team.leader, may_wake ? &sleepers : nullptr);
  lock.unlock();
  CoreSlots::wake(sleepers);
  return has_enough;
}

// A series of short tasks repays waking a core as one long one does, since the core then spins between them.
bool Runner::repays_waking(const CpuPlan& plan, Clock::time_point now) {
  if (now - std::exchange(burst_seen_, now) > tuning::idle_spin) burst_work_ = {};
  burst_work_ = std::min(tuning::worth_waking, burst_work_ + plan.expected.value_or(tuning::worth_waking));
  return burst_work_ == tuning::worth_waking;
}

Duration Runner::run_share(Team& team, SlotId slot, Clock::time_point began, bool may_grow) {
  const ShareOrder order = share_order(slot, team.leader, team.cores, team.shares.count(), numa_nodes_);
  std::byte* memory = scratch_[slot.index()].data();
  std::optional<runtime::Span> span;
  const DefaultFloatMode float_mode;
  team.shares.take_all(order, [&](std::uint64_t first, std::uint64_t end) {
    if (runtime::tracer && !span) span.emplace(team.job.job->traced, slot.index());
    if (const std::exception_ptr error =
            attempt([&] { team.job.job->cpu_run->run({first, end}, {memory, slot.index()}); })) {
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
  team.close();
  return Clock::now() - began;
}

// For its last member.
CpuJobs Runner::disband(Team& team) {
  const CpuJob job = team.job;
  const Duration busy = team.members.busy_time();
  Lock lock(lock_);
  const std::exception_ptr error = std::exchange(team.error, nullptr);
  const auto found = std::ranges::find(teams_, &team, &std::unique_ptr<Team>::get);
  spare_teams_.push_back(std::move(*found));
  teams_.erase(found);
  lock.unlock();
  return end(job, busy, error);
}

CpuJobs Runner::end(const CpuJob& job, Duration busy, const std::exception_ptr& error) {
  if (job.first_part != 0)
    busy += busy / static_cast<Duration::rep>(std::max<std::uint64_t>(job.plan.parts / job.first_part, 1));
  return listener_.executed(*job.job, busy, error);
}

// Null if there is no memory for it.
std::byte* Runner::scratch(SlotId slot, std::size_t bytes) {
  runtime::HostBlock& block = scratch_[slot.index()];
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
