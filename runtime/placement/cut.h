// How the slabs of divisible work are shared out between nodes, and whether the pieces may run at once.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/work.h"
#include "support/range.h"

namespace heddle::runtime {

struct Portion {
  NodeId node;
  Range slabs;
  friend bool operator==(const Portion&, const Portion&) = default;
};

// Consecutive portions, none of them empty.
using Cut = std::vector<Portion>;

struct Taker {
  NodeId node;
  Duration start{};
  Duration whole{};  // The time that it would take over all the slabs. Not zero.
};

struct Balance {
  Cut cut;
  Duration finish{};
};

// Portions that end at the same time, in the takers' order. One whose portion would take under `least`, or would hardly
// shorten the others', gets none.
Balance balance(std::span<const Taker> takers, Range slabs, Duration least);

// Whether none of them writes a byte that another accesses.
bool are_apart(std::span<const Work* const> pieces);

}  // namespace heddle::runtime
