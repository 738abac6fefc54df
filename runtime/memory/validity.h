// Which nodes hold the current value of each byte of one handle, and which are being sent it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "runtime/backend/nodes.h"
#include "support/range_map.h"

namespace heddle::runtime {

class Validity {
 public:
  static constexpr std::uint8_t restless_moves = 4;

  struct State {
    NodeSet holders;   // With none the bytes are undefined, and never need to be moved.
    NodeSet incoming;  // A transfer is writing them there.
    NodeSet spoiled;   // Of those, where it carries a value that has since been replaced.
    NodeSet promised;  // A task that has been placed there will bring them.
    NodeId writer;
    // The computations that have used them since they were last moved, or touched by other work. Placement takes it
    // for how many more will.
    std::uint16_t reuse = 0;
    std::uint8_t moves = 0;  // Since other work last touched them, up to restless_moves.

    // Halos, and data that passes between nodes at each step, will not stay for the tasks that are queued.
    std::uint32_t likely_uses(std::uint32_t queued_uses) const {
      return std::max<std::uint32_t>({1, reuse, moves < restless_moves ? 1 + queued_uses : 0});
    }
    bool is_lacked_by(NodeId node) const { return holders.any() && !holders[node.index()]; }
    friend bool operator==(const State&, const State&) = default;
  };

  // Calls visit(Range, const State&) in ascending order, leaving out bytes that have never been used.
  template <class Visit>
  void for_each(Range range, Visit visit) const {
    if (!range.empty()) states_.for_each(range, visit);
  }

  void set_promise(Range range, NodeId node, bool is_made);
  void begin_transfer(Range range, NodeId from, NodeId to);
  void end_transfer(Range range, NodeId to, bool has_arrived);
  void record_use(Range range, NodeId node, bool writes, bool computes);
  void record_drop(Range range, NodeId node);

 private:
  template <class Change>
  void change(Range range, Change change);

  RangeMap<State> states_;
};

}  // namespace heddle::runtime
