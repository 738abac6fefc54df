#include "commands/tiling/tile_plan.h"

#include <algorithm>
#include <utility>

namespace heddle::commands {
namespace {

using Piece = TilePlan::Piece;

template <class List>
void sort_without_repeats(List& list) {
  std::sort(list.begin(), list.end());
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

}  // namespace

TilePlanner::TilePlanner(std::uint32_t tiles, std::uint32_t least_shares)
    : plan_{.tiles = tiles}, least_shares_(least_shares), loads_(tiles) {}

bool TilePlanner::add_launch(std::span<const Access> accesses) {
  const auto first = static_cast<Piece>(plan_.predecessors.size());
  std::vector<Pieces> predecessors(plan_.tiles), origins(plan_.tiles);
  std::vector<std::uint32_t> loads = loads_;
  std::span<const Access> left = accesses;
  for (std::uint32_t tile = 0; tile < plan_.tiles; ++tile) {
    const auto others = std::ranges::find_if(left, [&](const Access& access) { return access.tile != tile; });
    predecessors[tile] = earlier_users({left.begin(), others});
    left = {others, left.end()};

    Pieces& own = origins[tile];
    for (const Piece earlier : predecessors[tile])
      own.insert(own.end(), origins_[earlier].begin(), origins_[earlier].end());
    if (own.empty()) own.push_back(tile);
    sort_without_repeats(own);
    // No piece may wait for so much that its launch would pass the limit if the others did too.
    if (own.size() * least_shares_ > first + plan_.tiles) return false;
    for (const Piece origin : own)
      if (std::uint64_t{++loads[origin]} * least_shares_ > first + plan_.tiles) return false;
  }

  loads_ = std::move(loads);
  plan_.successors.resize(first + plan_.tiles);
  for (std::uint32_t tile = 0; tile < plan_.tiles; ++tile) {
    plan_.predecessors.push_back(static_cast<std::uint32_t>(predecessors[tile].size()));
    for (const Piece earlier : predecessors[tile]) plan_.successors[earlier].push_back(first + tile);
    widest_reach_ = std::max(widest_reach_, origins[tile].size());
    origins_.push_back(std::move(origins[tile]));
  }
  for (const Access& access : accesses) note_use(first + access.tile, access);
  return true;
}

// Depth first, from a tile to the others that its pieces wait for. A mirror then pairs the two ends, and a halo keeps
// the tiles in their own order.
TilePlan TilePlanner::plan() && {
  std::vector<Pieces> waiting(plan_.tiles);
  for (Piece piece = 0; piece < origins_.size(); ++piece)
    for (const Piece origin : origins_[piece]) waiting[origin].push_back(piece);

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
      for (const Piece piece : waiting[visited])
        for (const Piece origin : std::exchange(origins_[piece], {})) start(origin);
      std::reverse(unvisited.begin() + older, unvisited.end());
    }
  return std::move(plan_);
}

TilePlanner::Pieces TilePlanner::earlier_users(std::span<const Access> accesses) const {
  Pieces pieces;
  for (const Access& access : accesses) {
    users_.for_each(access.addresses, [&](Range, const Users& users) {
      users.for_each_conflict(access.role(), [&](Piece earlier) { pieces.push_back(earlier); });
    });
  }
  sort_without_repeats(pieces);
  return pieces;
}

// A writer follows the earlier launches' users, and so stands for them.
void TilePlanner::note_use(Piece piece, const Access& access) {
  const Piece first_of_launch = piece - access.tile;
  users_.update(access.addresses, [&](Users& users) {
    if (access.writes) users.prune([&](Piece earlier) { return earlier < first_of_launch; });
    users.of(access.role()).push_back(piece);
  });
}

}  // namespace heddle::commands
