#include "machine/tile_plan.h"

#include <algorithm>
#include <utility>

namespace heddle::machine {
namespace {

using Step = TilePlan::Step;

template <class List>
void sort_without_repeats(List& list) {
  std::sort(list.begin(), list.end());
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

}  // namespace

TilePlanner::TilePlanner(std::uint32_t tiles, std::uint32_t least_shares)
    : plan_{.tiles = tiles}, least_shares_(least_shares), loads_(tiles) {}

bool TilePlanner::add_launch(std::span<const Access> accesses) {
  const auto first = static_cast<Step>(plan_.predecessors.size());
  std::vector<Steps> predecessors(plan_.tiles), origins(plan_.tiles);
  std::vector<std::uint32_t> loads = loads_;
  std::span<const Access> left = accesses;
  for (std::uint32_t tile = 0; tile < plan_.tiles; ++tile) {
    const auto others = std::ranges::find_if(left, [&](const Access& access) { return access.tile != tile; });
    predecessors[tile] = earlier_users({left.begin(), others});
    left = {others, left.end()};

    Steps& own = origins[tile];
    for (const Step earlier : predecessors[tile])
      own.insert(own.end(), origins_[earlier].begin(), origins_[earlier].end());
    if (own.empty()) own.push_back(tile);
    sort_without_repeats(own);
    // No step may wait for so much that its launch would pass the limit if the others did too.
    if (own.size() * least_shares_ > first + plan_.tiles) return false;
    for (const Step origin : own)
      if (std::uint64_t{++loads[origin]} * least_shares_ > first + plan_.tiles) return false;
  }

  loads_ = std::move(loads);
  plan_.successors.resize(first + plan_.tiles);
  for (std::uint32_t tile = 0; tile < plan_.tiles; ++tile) {
    plan_.predecessors.push_back(static_cast<std::uint32_t>(predecessors[tile].size()));
    for (const Step earlier : predecessors[tile]) plan_.successors[earlier].push_back(first + tile);
    widest_reach_ = std::max(widest_reach_, origins[tile].size());
    origins_.push_back(std::move(origins[tile]));
  }
  for (const Access& access : accesses) note_use(first + access.tile, access);
  return true;
}

// Depth first, from a tile to the others that its steps wait for. A mirror then pairs the two ends, and a halo keeps
// the tiles in their own order.
TilePlan TilePlanner::plan() && {
  std::vector<Steps> waiting(plan_.tiles);
  for (Step step = 0; step < origins_.size(); ++step)
    for (const Step origin : origins_[step]) waiting[origin].push_back(step);

  std::vector<bool> is_started(plan_.tiles);
  std::vector<std::uint32_t> unvisited;
  const auto start = [&](std::uint32_t tile) {
    if (is_started[tile]) return;
    is_started[tile] = true;
    plan_.starts.push_back(tile);
    unvisited.push_back(tile);
  };
  for (std::uint32_t tile = 0; tile < plan_.tiles; ++tile)
    for (start(tile); !unvisited.empty();) {
      const std::uint32_t visited = unvisited.back();
      unvisited.pop_back();
      const std::ptrdiff_t older = std::ssize(unvisited);
      for (const Step step : waiting[visited])
        for (const Step origin : std::exchange(origins_[step], {})) start(origin);
      std::reverse(unvisited.begin() + older, unvisited.end());
    }
  return std::move(plan_);
}

TilePlanner::Steps TilePlanner::earlier_users(std::span<const Access> accesses) const {
  Steps steps;
  for (const Access& access : accesses) {
    users_.for_each(access.addresses, [&](Range, const Users& users) {
      steps.insert(steps.end(), users.writers.begin(), users.writers.end());
      if (access.writes) steps.insert(steps.end(), users.readers.begin(), users.readers.end());
    });
  }
  sort_without_repeats(steps);
  return steps;
}

// A writer follows the earlier launches' users, and so stands for them.
void TilePlanner::note_use(Step step, const Access& access) {
  const Step first_of_launch = step - access.tile;
  users_.update(access.addresses, [&](Users& users) {
    if (access.writes)
      for (Steps* steps : {&users.writers, &users.readers})
        steps->erase(steps->begin(), std::lower_bound(steps->begin(), steps->end(), first_of_launch));
    (access.writes ? users.writers : users.readers).push_back(step);
  });
}

}  // namespace heddle::machine
