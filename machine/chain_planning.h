// Makes the plan of a tiled chain from its launches' footprints, and keeps it for when the chain comes again.
#pragma once

#include <memory>
#include <span>

#include "machine/tiled_chain.h"

namespace heddle::machine {

// A plan for as many of the first members as can be tiled together, which may be one. Null if plans have lately cost
// more time than they may. `expected` is what the members would take on one core.
std::shared_ptr<const TilePlan> plan_chain(std::span<const TiledChain::Member> members, std::uint32_t cores,
                                           Duration expected);

}  // namespace heddle::machine
