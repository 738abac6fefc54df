// Chooses where a transfer comes from, and when it begins. This one suits a single host; a back end may refine it.
#pragma once

#include "runtime/memory/transfer.h"

namespace heddle::runtime {

struct Move {
  Range range;
  NodeId from;
  NodeId to;
};

using Moves = SmallVector<Move, 4>;

class Router {
 public:
  virtual ~Router() = default;

  // One of the holders that `to` can reach directly. There is at least one.
  virtual NodeId source(const NodeSet& holders, NodeId /*to*/) const { return first_of(holders); }

  // The moves would bring some of the offsets `needed` nearer to `node`. It may shorten them, or put some off until
  // another transfer has ended.
  virtual void pace(const Validity& /*validity*/, Range /*needed*/, NodeId /*node*/, Moves& /*moves*/) const {}

  virtual void began(const Transfer& /*transfer*/) {}
  virtual void ended(const Transfer& /*transfer*/) {}
};

}  // namespace heddle::runtime
