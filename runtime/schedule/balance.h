// How slabs are shared out between nodes so that all of them end together.
#pragma once

#include <span>
#include <vector>

#include "runtime/backend/nodes.h"
#include "support/clock.h"
#include "support/range.h"

namespace heddle::runtime {

struct Piece {
  NodeId node;
  Range slabs;

  friend bool operator==(const Piece&, const Piece&) = default;
};

// Consecutive pieces, none of them empty.
using Split = std::vector<Piece>;

struct Candidate {
  NodeId node;
  Duration start{};
  Duration whole{};  // The time that it would take over all the slabs. Not zero.
};

struct Balance {
  Split split;
  Duration finish{};
};

// In the candidates' order. One whose piece would take under `least`, or would hardly shorten the others', gets none.
Balance balance(std::span<const Candidate> candidates, Range slabs, Duration least);

}  // namespace heddle::runtime
