// Keeps cores and the data that they work on in one NUMA node. A large buffer is cut into stripes, and a long launch
// into shares, in the same order and proportions: those of the nodes' cores.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cpu/core_slots.h"
#include "runtime/backend/nodes.h"

namespace heddle::cpu {

struct NumaNode {
  unsigned system_index = 0;
  runtime::CoreRange cores;
  friend bool operator==(const NumaNode&, const NumaNode&) = default;
};

struct Stripe {
  std::size_t offset = 0;
  std::size_t bytes = 0;
  unsigned system_index = 0;
  friend bool operator==(const Stripe&, const Stripe&) = default;
};

// They start at multiples of a huge page. None if there are no nodes to choose from.
std::vector<Stripe> stripes_of(std::size_t bytes, std::span<const NumaNode> nodes);

// Where a member of a team starts, and the shares that it helps with before any others.
struct ShareOrder {
  std::uint32_t own = 0;
  runtime::CoreRange near;
  friend bool operator==(const ShareOrder&, const ShareOrder&) = default;
};

// The leader always starts at share 0. If each of the team's cores has a share and there are several nodes, a core
// takes the share with its own number, but that the first core takes the leader's.
ShareOrder share_order(SlotId slot, SlotId leader, runtime::CoreRange team, std::uint32_t shares,
                       std::span<const NumaNode> nodes);

}  // namespace heddle::cpu
