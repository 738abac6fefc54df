// Groups consecutive commands over large arrays into a chain that runs tile by tile.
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
