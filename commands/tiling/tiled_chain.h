// Runs consecutive commands together, so that each tile passes through all of them while it is in a core's cache.
#pragma once

#include <functional>

#include "commands/tiling/tile_plan.h"
#include "runtime/trace/tracer.h"
#include "runtime/work/cut.h"

namespace heddle::commands {

struct ChainMember {
  runtime::WorkPtr work;
  std::shared_ptr<const runtime::Cut> cut;
  runtime::TracedPtr traced;
};

Range slabs_of_tile(std::uint64_t slabs, std::uint64_t tile, std::uint64_t tiles);

// It has a part for each tile. No thread ever waits for another: whoever ends a piece's last predecessor runs that
// piece. A member's time in a chain is not what it would take alone, and is not learned. `on_timed` hears what all
// of them would have taken one core.
runtime::WorkPtr tiled_chain(std::vector<ChainMember> members, std::shared_ptr<const TilePlan> plan,
                             std::function<void(Duration)> on_timed);

}  // namespace heddle::commands
