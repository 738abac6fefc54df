#include "commands/tiling/tiler.h"

#include <algorithm>
#include <mutex>

namespace heddle::commands {
namespace {

constexpr double least_items = 16384;  // Fewer cannot be cut finely.

// Less than this stays in the cores' own caches anyway.
constexpr std::uint64_t least_bytes = 2 << 20;
constexpr std::uint64_t bytes_in_a_cores_cache = 1 << 20;

// A core streams a byte from memory in about 0.1 ns. A launch that takes far longer is waiting for something else. One
// that is far quicker finds its bytes in the cache already, or uses only a slice of its buffers.
constexpr double nanoseconds_for_a_byte = 0.1;
constexpr double most_nanoseconds_for_a_byte = 0.6;
constexpr double least_nanoseconds_for_a_byte = 0.005;

constexpr double most_saving = 0.75;  // Of a chain's time: the best that has been measured.

constexpr std::uint64_t least_slabs_for_a_core = 8;

// After a look that finds nothing to tile, commands that take this many times as long as it did run without another.
constexpr int time_between_looks = 64;

using Jobs = Tiler::Jobs;

std::optional<Duration> time_of(const runtime::Work& work) { return work.expected_on(runtime::host_node); }

Duration time_of(Jobs jobs, std::uint32_t cores) {
  Duration sum{};
  for (const runtime::Job* job : jobs) sum += time_of(*job->work).value_or(Duration{});
  return sum / cores;
}

// What tiling might save: the time that it takes to stream the bytes which an earlier job has used.
Duration prospect_of(Jobs jobs, std::uint32_t cores) {
  SmallVector<Range, 64> ranges;
  for (const runtime::Job* job : jobs)
    for (const runtime::Access& access : job->work->accesses()) ranges.push_back(access.addresses);
  std::ranges::sort(ranges, {}, &Range::begin);
  std::uint64_t all = 0, distinct = 0, end = 0;
  for (const Range range : ranges) {
    all += range.size();
    distinct += std::max(range.end, end) - std::max(range.begin, end);
    end = std::max(range.end, end);
  }
  if (distinct < cores * bytes_in_a_cores_cache) return {};
  const auto again = static_cast<double>(all - distinct);
  const double share = std::min(again / static_cast<double>(all), most_saving);
  const auto time = static_cast<double>(time_of(jobs, cores).count());
  return Duration(static_cast<Duration::rep>(std::min(share * time, again * nanoseconds_for_a_byte / cores)));
}

bool has_cut(const ChainMember& member) { return member.cut != nullptr; }

// Each is asked, so that all of them hear what is at stake. Those that cannot be cut so finely have no cut.
std::vector<ChainMember> members_of(Jobs jobs, runtime::CutGoal goal, std::uint64_t least_slabs) {
  std::vector<ChainMember> members;
  members.reserve(jobs.size());
  for (const runtime::Job* job : jobs) {
    ChainMember& member = members.emplace_back(ChainMember{job->work, job->work->cut(goal), job->traced});
    if (member.cut && member.cut->slabs() < least_slabs) member.cut.reset();
  }
  return members;
}

}  // namespace

bool Tiler::may_join(const runtime::Work& work) const {
  if (tiling_ != Tiling::when_it_pays) return tiling_ == Tiling::always;
  if (work.traits.divisible_items < least_items) return false;
  std::uint64_t bytes = 0;
  for (const runtime::Access& access : work.accesses()) bytes += access.addresses.size();
  if (bytes < least_bytes) return false;
  const std::optional<Duration> time = time_of(work);
  if (!time) return true;
  const double for_a_byte = static_cast<double>(time->count()) / static_cast<double>(bytes);
  return for_a_byte >= least_nanoseconds_for_a_byte && for_a_byte <= most_nanoseconds_for_a_byte;
}

// Each kernel runs alone at least once, which tells what tiles have to beat.
Jobs Tiler::joining(Jobs window) const {
  const auto joins = [&](const runtime::Job* job) {
    return may_join(*job->work) && (tiling_ == Tiling::always || time_of(*job->work));
  };
  return {window.begin(), std::ranges::find_if_not(window, joins)};
}

double Tiler::likely_saving(Jobs window, std::uint32_t cores) const {
  window = joining(window);
  const std::chrono::duration<double> time = time_of(window, cores);
  if (tiling_ != Tiling::when_it_pays || time.count() == 0) return 0;
  const double share = prospect_of(window, cores) / time;
  const std::scoped_lock lock(lock_);
  return share * ledger_.yield();
}

Tiler::Group Tiler::group(Jobs window, std::uint32_t cores) {
  window = joining(window);
  if (window.size() < 2) return {};
  const Clock::time_point began = Clock::now();
  Group group = group_or_decline(window, cores);
  const Duration taken = Clock::now() - began;
  if (group.work || tiling_ == Tiling::always) return group;
  while (group.count < window.size() && time_of(window.first(group.count), cores) < time_between_looks * taken)
    ++group.count;
  return group;
}

Tiler::Group Tiler::group_or_decline(Jobs window, std::uint32_t cores) {
  const bool is_forced = tiling_ == Tiling::always;
  runtime::CutGoal goal{runtime::CutGoal::Pieces::for_caches};
  if (!is_forced) goal.at_stake = prospect_of(window, cores) / std::ssize(window);
  if (goal.at_stake == Duration{}) return {};
  std::vector<ChainMember> members = members_of(window, goal, is_forced ? 2 : least_slabs_for_a_core * cores);

  const auto pair = std::ranges::adjacent_find(
      members, [](const ChainMember& one, const ChainMember& next) { return has_cut(one) && has_cut(next); });
  if (pair != members.begin()) {
    const auto count = static_cast<std::size_t>(pair - members.begin());
    const Duration prospect = prospect_of(window.first(count), cores);
    const std::scoped_lock lock(lock_);
    ledger_.note_lost(prospect);
    return {.count = count};
  }
  members.erase(std::ranges::find_if_not(members, has_cut), members.end());

  const std::shared_ptr<Chain> chain = planner_.find(members, cores);
  std::shared_ptr<const TilePlan> plan =
      plan_for(*chain, members, cores, prospect_of(window.first(members.size()), cores));
  if (!plan) return {.count = members.size()};
  if (plan->launches() < 2) return {};
  members.resize(plan->launches());
  const Jobs jobs = window.first(members.size());
  return tile_if_it_gains(jobs, std::move(members), chain, std::move(plan), cores);
}

// Null if there is none, and none can be afforded yet.
std::shared_ptr<const TilePlan> Tiler::plan_for(Chain& chain, std::span<const ChainMember> members, std::uint32_t cores,
                                                Duration prospect) {
  std::unique_lock lock(lock_);
  const Duration allowance = ledger_.allowance(prospect);
  if (!chain.plan && (tiling_ == Tiling::always || allowance > chain.cost)) {
    lock.unlock();
    const Clock::time_point began = Clock::now();
    const ChainPlanner::Outcome outcome = planner_.plan(members, cores, allowance);
    lock.lock();
    ledger_.spend(Clock::now() - began);
    chain.plan = outcome.plan;
    chain.cost = outcome.cost;
  }
  if (!chain.plan && std::exchange(chain.has_come_before, true))
    ledger_.note_waiting(prospect);
  else if (!chain.plan)
    ledger_.note_lost(prospect);
  else if (chain.plan->launches() < 2)
    ledger_.note_lost(prospect / std::ssize(members));
  return chain.plan;
}

Tiler::Group Tiler::tile_if_it_gains(Jobs jobs, std::vector<ChainMember> members, const std::shared_ptr<Chain>& chain,
                                     std::shared_ptr<const TilePlan> plan, std::uint32_t cores) {
  const Duration untiled = time_of(jobs, cores);
  const Duration prospect = prospect_of(jobs, cores);
  if (const std::scoped_lock lock(lock_);
      tiling_ != Tiling::always && !TilingLedger::should_tile(chain->account, untiled)) {
    ledger_.note_lost(prospect);
    return {.count = jobs.size()};
  }
  const auto on_timed = [this, chain, prospect, untiled, cores](Duration one_core_time) {
    const std::scoped_lock lock(lock_);
    ledger_.note_tiled(chain->account, prospect, untiled, one_core_time / cores);
  };
  return {tiled_chain(std::move(members), std::move(plan), on_timed), jobs.size()};
}

}  // namespace heddle::commands
