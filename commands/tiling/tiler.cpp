#include "commands/tiling/tiler.h"

#include <algorithm>

namespace heddle::commands {
namespace {

constexpr double least_items = 16384;  // Fewer cannot be cut finely.

// Less than this stays in the cores' own caches anyway.
constexpr std::uint64_t least_bytes = 2 << 20;

// A core streams a byte from memory in about 0.1 ns. A launch that takes far longer is waiting for something else.
constexpr double most_nanoseconds_for_a_byte = 0.6;

constexpr std::uint64_t least_slabs_for_a_core = 8;

Duration time_of(const runtime::Work& work) { return work.pace().value_or(Duration{}); }

}  // namespace

bool Tiler::may_join(const runtime::Work& work) const {
  if (tiling_ != Tiling::when_it_pays) return tiling_ == Tiling::always;
  if (work.traits.divisible_items < least_items) return false;
  std::uint64_t bytes = 0;
  for (const runtime::Access& access : work.accesses()) bytes += access.addresses.size();
  return bytes >= least_bytes &&
         static_cast<double>(time_of(work).count()) <= most_nanoseconds_for_a_byte * static_cast<double>(bytes);
}

std::optional<Tiler::Group> Tiler::group(std::span<const runtime::Job* const> window, std::uint32_t cores) {
  const bool is_forced = tiling_ == Tiling::always;
  window = {window.begin(), std::ranges::find_if_not(window, [&](const auto* job) { return may_join(*job->work); })};
  if (window.size() < 2) return std::nullopt;
  Duration expected{};
  for (const runtime::Job* job : window) expected += time_of(*job->work);

  // Each is asked, so that all of them hear what is at stake.
  runtime::CutGoal goal{runtime::CutGoal::Pieces::for_caches};
  if (!is_forced) goal.at_stake = expected / std::ssize(window);
  std::vector<ChainMember> members;
  members.reserve(window.size());
  for (const runtime::Job* job : window) members.push_back({job->work, job->work->cut(goal), job->traced});
  const auto is_coarse = [&](const ChainMember& member) {
    return !member.cut || member.cut->slabs() < (is_forced ? 2 : least_slabs_for_a_core * cores);
  };
  members.erase(std::ranges::find_if(members, is_coarse), members.end());

  std::shared_ptr<const TilePlan> plan = members.size() < 2 ? nullptr : planner_.plan(members, cores, expected);
  if (!plan || plan->launches() < 2) return std::nullopt;
  const std::size_t count = plan->launches();
  members.resize(count);
  return Group{tiled_chain(std::move(members), std::move(plan)), count};
}

}  // namespace heddle::commands
