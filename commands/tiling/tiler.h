// Groups consecutive commands over large arrays into a chain that runs tile by tile.
//
// The results are bit for bit those of running the commands in order, and every intermediate array is still written.
// Fills, copies, reads and writes with no gaps count as launches. A chain ends at a launch that:
// - is small or slow for its bytes, and so is not waiting for memory;
// - cannot be cut finely, as with global atomics;
// - needs distant tiles, as a transpose does, or widens a halo too far, since one core would be left with the rest;
// - steps through its arrays by the size of its range, since each work-group then touches every tile;
// - would run on a GPU, needs data from one, or waits for something outside the chain.
// Queues with profiling do not tile, and nor does a host whose memory is full.
#pragma once

#include "commands/tiling/chain_planner.h"
#include "commands/tiling/ledger.h"
#include "runtime/group/grouper.h"
#include "support/placement.h"
#include "support/threads.h"

namespace heddle::commands {

class Tiler final : public runtime::Grouper {
 public:
  explicit Tiler(Tiling tiling) : tiling_(tiling), planner_(tiling == Tiling::always) {}

  // Without a footprint: whether it is large, and limited by memory as far as is known.
  bool may_join(const runtime::Work& work) const override;
  Group group(Jobs window, std::uint32_t cores) override;
  double likely_saving(Jobs window, std::uint32_t cores) const override;

 private:
  using Chain = ChainPlanner::Chain;

  Jobs joining(Jobs window) const;
  Group group_or_decline(Jobs window, std::uint32_t cores);
  std::shared_ptr<const TilePlan> plan_for(Chain& chain, std::span<const ChainMember> members, std::uint32_t cores,
                                           Duration prospect);
  Group tile_if_it_gains(Jobs jobs, std::vector<ChainMember> members, const std::shared_ptr<Chain>& chain,
                         std::shared_ptr<const TilePlan> plan, std::uint32_t cores);

  const Tiling tiling_;
  ChainPlanner planner_;
  mutable SpinLock lock_;  // Guards the ledger, and the planner's chains.
  TilingLedger ledger_;
};

}  // namespace heddle::commands
