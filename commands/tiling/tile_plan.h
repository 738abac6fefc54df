// The order that the tiles of a chain of launches must keep. No threads, and nothing of kernels.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/graph/users.h"
#include "support/range_map.h"
#include "support/small_vector.h"

namespace heddle::commands {

// Every launch has the same number of tiles. A piece is one tile of one launch, and they are numbered launch by launch.
// A piece follows the pieces of earlier launches that it conflicts with; those of one launch may run in any order.
struct TilePlan {
  using Piece = std::uint32_t;

  std::uint32_t tiles = 1;
  std::vector<std::uint32_t> predecessors;  // How many, for each piece.
  std::vector<SmallVector<Piece, 4>> successors;
  // The order in which to start the tiles. Those that one piece waits for are close together.
  std::vector<std::uint32_t> starts;

  std::size_t launches() const { return predecessors.size() / tiles; }
};

class TilePlanner {
 public:
  struct Access {
    std::uint32_t tile;
    Range addresses;  // Not empty.
    bool writes;

    runtime::Role role() const { return writes ? runtime::Role::writes : runtime::Role::reads; }
  };

  // A thread that starts a tile runs the pieces that this makes ready, and no other thread can help with those. They
  // may be at most one in `least_shares` of all the pieces; 0 sets no limit.
  TilePlanner(std::uint32_t tiles, std::uint32_t least_shares);

  // Returns false, and changes nothing, if that limit would be passed. The accesses are in the order of their tiles.
  bool add_launch(std::span<const Access> accesses);

  // The most first tiles that one piece waits for: 1 in an element-wise chain.
  std::size_t widest_reach() const { return widest_reach_; }
  std::uint32_t tiles() const { return plan_.tiles; }
  std::size_t launches() const { return plan_.launches(); }

  TilePlan plan() &&;

 private:
  using Pieces = SmallVector<TilePlan::Piece, 4>;
  using Users = runtime::Users<TilePlan::Piece>;  // Since the last launch that wrote the bytes, and in it.

  Pieces earlier_users(std::span<const Access> accesses) const;
  void note_use(TilePlan::Piece piece, const Access& access);

  TilePlan plan_;
  const std::uint32_t least_shares_;
  RangeMap<Users> users_;
  std::vector<Pieces> origins_;       // For each piece, the tiles whose start it waits for.
  std::vector<std::uint32_t> loads_;  // For each tile, the pieces that wait for its start.
  std::size_t widest_reach_ = 1;
};

}  // namespace heddle::commands
