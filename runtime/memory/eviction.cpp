#include "runtime/memory/eviction.h"

#include <algorithm>
#include <cassert>

namespace heddle::runtime {
namespace {

using PinResult = Pinning::Result;

struct Need {
  Replicas* replicas;
  Range range;
  Range wanted;  // To be allocated, if it must be.
};

using Needs = SmallVector<Need, 4>;

// A kernel reaches all that it uses of one handle from one pointer, so that must lie in one allocation.
Needs needs_of(Coherence& coherence, Accesses accesses) {
  Needs needs;
  for (const Access& access : accesses) {
    if (!access.handle || access.addresses.empty()) continue;
    Replicas* replicas = &coherence.replicas_of(*access.handle);
    const auto found = std::ranges::find(needs, replicas, &Need::replicas);
    if (found == needs.end())
      needs.push_back({replicas, access.offsets()});
    else
      found->range = hull(found->range, access.offsets());
  }
  return needs;
}

// Sends the host what the allocation holds and none of the safe places does. Returns whether there is any such byte.
bool write_back(Coherence& coherence, Allocation& allocation, NodeId node, const NodeSet& safe_places) {
  std::vector<Range> ranges;
  bool has_changes = false;
  allocation.is_leaving = true;
  allocation.replicas.validity.for_each(allocation.range, [&](Range range, const Validity::State& state) {
    if (!state.holders[node.index()] || (coherence.usable_holders(state) & safe_places).any()) return;
    has_changes = true;
    if (!state.incoming[host_node.index()]) ranges.push_back(range);
  });
  for (const Range range : ranges)
    coherence.begin(allocation.replicas, {range, node, host_node}, Transfer::Purpose::write_back);
  return has_changes;
}

// Whether the allocations in its way could be freed now. It begins the write-backs that they need.
bool can_clear_way(Coherence& coherence, const Need& need, NodeId node) {
  const auto in_the_way = coherence.allocations(node).overlapping(*need.replicas, need.wanted);
  if (std::ranges::any_of(in_the_way, &Allocation::pins)) return false;
  bool are_clean = true;
  for (Allocation* other : in_the_way) are_clean &= !write_back(coherence, *other, node, ~only(node));
  return are_clean;
}

// Nothing is freed or allocated until all the ways can be cleared, or jobs that wait would keep evicting each other.
// `own_pins` of the node's pinned allocations are those of the task in need.
Pinning clear_space(Coherence& coherence, const Needs& missing, NodeId node, std::size_t own_pins) {
  Allocations& allocations = coherence.allocations(node);
  bool are_clear = true;
  for (const Need& need : missing) are_clear = are_clear && can_clear_way(coherence, need, node);
  if (!are_clear) return {PinResult::overlaps_one_in_use};
  const Need& need = missing.front();
  for (Allocation* other : allocations.overlapping(*need.replicas, need.wanted)) allocations.free(*other);

  for (;;) {
    const bool is_shared = allocations.pinned_count() > own_pins;
    // The driver needs memory too, to load code. Only a task that has the node to itself may try for that share.
    if (!allocations.would_refuse(need.wanted) &&
        (need.wanted.size() <= allocations.free_bytes() || (!is_shared && !allocations.least_useful())))
      return {PinResult::needs_allocation, allocations.request(*need.replicas, need.wanted)};
    if (allocations.write_backs != 0) return {PinResult::full};
    Allocation* victim = allocations.least_useful();
    if (!victim) return {is_shared ? PinResult::full : PinResult::too_small};
    if (write_back(coherence, *victim, node, ~only(node))) return {PinResult::full};
    allocations.free(*victim);
  }
}

}  // namespace

bool fits(Coherence& coherence, Accesses accesses, NodeId node, std::uint64_t times) {
  std::uint64_t bytes = 0;
  for (const Need& need : needs_of(coherence, accesses)) bytes += need.range.size();
  return bytes <= coherence.allocations(node).usable_bytes() / times;
}

Pinning pin(Coherence& coherence, Accesses accesses, NodeId node, Pins& pins) {
  assert(pins.empty());
  Allocations& allocations = coherence.allocations(node);
  Needs needs = needs_of(coherence, accesses);
  std::uint64_t bytes = 0;
  for (auto& [replicas, range, wanted] : needs) {
    const Allocation* found = allocations.find(*replicas, range);
    wanted = found && contains(found->range, range) ? found->range : allocations.generous(*replicas, range);
    bytes += wanted.size();
  }

  // Those that exist are pinned first, so that clearing space for one does not evict another.
  Needs missing;
  for (Need& need : needs) {
    if (bytes > allocations.usable_bytes()) need.wanted = need.range;
    Allocation* found = allocations.find(*need.replicas, need.range);
    if (found && found->range == need.wanted)
      allocations.pin(*pins.emplace_back(found));
    else
      missing.push_back(need);
  }
  Pinning pinning = missing.empty() ? Pinning{PinResult::pinned} : clear_space(coherence, missing, node, pins.size());
  for (Allocation* allocation : pins) allocations.note_use(*allocation);
  allocations.is_short = pinning.result == PinResult::full;
  if (pinning.result == PinResult::too_small) allocations.forget_refusal();  // The next task gets a try of its own.
  if (!missing.empty()) unpin(coherence, node, pins);
  return pinning;
}

bool find_allocations(Coherence& coherence, Accesses accesses, NodeId node, Pins& found) {
  for (const Need& need : needs_of(coherence, accesses)) {
    Allocation* allocation = coherence.allocations(node).find(*need.replicas, need.range);
    if (!allocation || !contains(allocation->range, need.range)) return false;
    found.push_back(allocation);
  }
  return true;
}

void unpin(Coherence& coherence, NodeId node, Pins& pins) {
  for (Allocation* allocation : pins) coherence.allocations(node).unpin(*allocation);
  pins.clear();
}

void evacuate(Coherence& coherence, NodeId node) {
  for (const auto& [last_use, allocation] : coherence.allocations(node).by_last_use())
    if (allocation->replicas.owns_host && !allocation->replicas.is_forgotten)
      write_back(coherence, *allocation, node, only(host_node));
}

}  // namespace heddle::runtime
