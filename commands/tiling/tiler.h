// Groups consecutive commands over large arrays into a chain that runs tile by tile.
#pragma once

#include "commands/tiling/chain_planner.h"
#include "runtime/group/grouper.h"
#include "support/placement.h"

namespace heddle::commands {

class Tiler final : public runtime::Grouper {
 public:
  explicit Tiler(Tiling tiling) : tiling_(tiling), planner_(tiling == Tiling::always) {}

  // Without a footprint: whether it is large, and limited by memory as far as is known.
  bool may_join(const runtime::Work& work) const override;
  std::optional<Group> group(std::span<const runtime::Job* const> window, std::uint32_t cores) override;

 private:
  const Tiling tiling_;
  ChainPlanner planner_;
};

}  // namespace heddle::commands
