// How a task gets memory on an accelerator, and what is evicted for it.
#pragma once

#include "runtime/memory/coherence.h"

namespace heddle::runtime {

// Whether the accesses would fit the node that many times over, with nothing else there.
bool fits(Coherence& coherence, Accesses accesses, NodeId node, std::uint64_t times = 1);

struct Pinning {
  enum class Result {
    pinned,
    needs_allocation,  // Try again once the request has been answered.
    // Try these two again after a transfer or an unpin.
    overlaps_one_in_use,
    full,
    too_small,
  };

  Result result;
  std::optional<AllocationRequest> request;
};

// Gives the accesses allocations that stay until `unpin`, evicting if it must. It pins all of them or none.
Pinning pin(Coherence& coherence, Accesses accesses, NodeId node, Pins& pins);
// Those that the accesses need, if they all exist. It pins none.
bool find_allocations(Coherence& coherence, Accesses accesses, NodeId node, Pins& found);
void unpin(Coherence& coherence, NodeId node, Pins& pins);

// Writes back what only accelerators hold, except into the program's own memory.
void evacuate(Coherence& coherence, NodeId node);

}  // namespace heddle::runtime
