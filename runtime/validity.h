// Which nodes hold the current value of each byte of one handle.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/range_map.h"
#include "runtime/workers.h"

namespace heddle::runtime {

// Bytes that no node holds are undefined, and never need to be moved. Data passes between accelerators by way of the
// host, so bytes that the host lacks have one holder.
class Validity {
 public:
  struct Gap {
    Range range;
    NodeId source;  // The host, if it has them.
    friend bool operator==(const Gap&, const Gap&) = default;
  };

  // The defined parts of `range` that `node` lacks, in ascending order.
  std::vector<Gap> gaps(Range range, NodeId node) const;
  std::uint64_t bytes_held(Range range, NodeId node) const;

  void record_copy(Range range, NodeId node);
  void record_write(Range range, NodeId node);
  void record_drop(Range range, NodeId node);

 private:
  template <class Change>
  void change(Range range, Change change);

  RangeMap<NodeSet> holders_;
};

}  // namespace heddle::runtime
