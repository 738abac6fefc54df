// The order that the tiles of a chain of launches must keep. No threads, and nothing of kernels.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "support/range_map.h"
#include "support/small_vector.h"

namespace heddle::machine {

// Every launch has the same number of tiles. A step is one tile of one launch, and they are numbered launch by launch.
// A step follows the steps of earlier launches that it conflicts with; those of one launch may run in any order.
struct TilePlan {
  using Step = std::uint32_t;

  std::uint32_t tiles = 1;
  std::vector<std::uint32_t> predecessors;  // How many, for each step.
  std::vector<SmallVector<Step, 4>> successors;
  // The order in which to start the tiles. Those that one step waits for are close together.
  std::vector<std::uint32_t> starts;

  std::size_t launches() const { return predecessors.size() / tiles; }
};

class TilePlanner {
 public:
  struct Access {
    std::uint32_t tile;
    Range addresses;  // Not empty.
    bool writes;
  };

  // A thread that starts a tile runs the steps that this makes ready, and no other thread can help with those. They may
  // be at most one in `least_shares` of all the steps; 0 sets no limit.
  TilePlanner(std::uint32_t tiles, std::uint32_t least_shares);

  // Returns false, and changes nothing, if that limit would be passed. The accesses are in the order of their tiles.
  bool add_launch(std::span<const Access> accesses);

  // The most first tiles that one step waits for: 1 in an element-wise chain.
  std::size_t widest_reach() const { return widest_reach_; }
  std::uint32_t tiles() const { return plan_.tiles; }
  std::size_t launches() const { return plan_.launches(); }

  TilePlan plan() &&;

 private:
  using Steps = SmallVector<TilePlan::Step, 4>;
  struct Users {  // Since the last launch that wrote the bytes, and in it.
    Steps writers;
    Steps readers;
    bool operator==(const Users&) const = default;
  };

  Steps earlier_users(std::span<const Access> accesses) const;
  void note_use(TilePlan::Step step, const Access& access);

  TilePlan plan_;
  const std::uint32_t least_shares_;
  RangeMap<Users> users_;
  std::vector<Steps> origins_;        // For each step, the tiles whose start it waits for.
  std::vector<std::uint32_t> loads_;  // For each tile, the steps that wait for its start.
  std::size_t widest_reach_ = 1;
};

}  // namespace heddle::machine
