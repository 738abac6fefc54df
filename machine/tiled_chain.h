// Runs consecutive works together, so that each tile passes through all of them while it is in a core's cache.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "machine/tile_plan.h"
#include "machine/tiled_work.h"

namespace heddle::machine {

// It has a part for each tile. No thread ever waits for another: whoever ends a step's last predecessor runs that step.
class TiledChain {
 public:
  // A chain of the first two or more of the works, or null. Each needs only the earlier ones to have run.
  static std::unique_ptr<TiledChain> make(std::span<TiledWork* const> works, std::uint32_t cores);

  struct Member {
    TiledWork* work;
    std::uint64_t slabs;

    Range slabs_of(std::uint64_t tile, std::uint64_t tiles) const;
  };

  TiledChain(std::vector<Member> members, std::shared_ptr<const TilePlan> plan);

  std::span<const Member> members() const { return members_; }
  std::uint64_t tiles() const { return plan_->tiles; }

  // As Work::run_parts, once each member has been planned for the CPU.
  void run(std::uint64_t first, std::uint64_t end, std::byte* scratch);

 private:
  std::vector<Member> members_;
  std::shared_ptr<const TilePlan> plan_;
  std::vector<std::atomic<std::uint32_t>> predecessors_ended_;  // For each step.
};

}  // namespace heddle::machine
