// Runs consecutive launches together, so that each tile passes through all of them while it is in a core's cache.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "machine/launch_cut.h"
#include "machine/tile_plan.h"
#include "runtime/work.h"

namespace heddle::machine {

class KernelWork;

// Its parts are its tiles. No thread ever waits for another: whoever ends a step's last predecessor runs that step.
class TiledChain {
 public:
  // Cheap, and without a footprint: whether the launch is large, and limited by memory as far as is known.
  static bool may_gain(const KernelWork& launch);

  // A chain of the first two or more of the launches, or null. Each needs only the earlier ones to have run.
  static std::unique_ptr<TiledChain> make(std::span<KernelWork* const> launches, std::uint32_t cores);

  struct Member {
    KernelWork* launch;
    Cut cut;

    runtime::Range slabs_of(std::uint64_t tile, std::uint64_t tiles) const;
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
