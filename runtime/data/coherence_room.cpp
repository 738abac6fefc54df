// How a task gets room on an accelerator, and what is evicted for it.
#include <algorithm>

#include "runtime/attempt.h"
#include "runtime/data/coherence.h"

namespace heddle::runtime {
namespace {

bool contains(Range outer, Range inner) { return outer.begin <= inner.begin && inner.end <= outer.end; }

}  // namespace

// A kernel reaches all that it uses of one handle from one pointer, so that must lie in one window.
Coherence::Hulls Coherence::hulls(const Work& work) {
  Hulls hulls;
  for (const Access& access : work.accesses()) {
    if (access.addresses.empty()) continue;
    Replicas* replicas = &replicas_of(*access.handle);
    const Range range = access.offsets();
    const auto found = std::ranges::find(hulls, replicas, &Hull::replicas);
    if (found == hulls.end())
      hulls.push_back({replicas, range});
    else
      found->range = {std::min(found->range.begin, range.begin), std::max(found->range.end, range.end)};
  }
  return hulls;
}

bool Coherence::fits(const Work& work, NodeId node, std::uint64_t times) {
  std::uint64_t bytes = 0;
  for (const Hull& hull : hulls(work)) bytes += hull.range.size();
  return bytes <= on(node).memory.usable_bytes() / times;
}

Coherence::Room Coherence::pin(const Work& work, NodeId node, Pins& pins, Lock& lock) {
  DeviceMemory& memory = on(node).memory;
  const Hulls needs = hulls(work);
  SmallVector<Range, 4> wanted;
  std::uint64_t bytes = 0;
  for (const auto& [replicas, range] : needs) {
    const Window* window = memory.find(*replicas, range);
    wanted.push_back(window && contains(window->range, range) ? window->range : memory.generous(*replicas, range));
    bytes += wanted.back().size();
  }
  if (bytes > memory.usable_bytes())
    for (std::size_t index = 0; index < needs.size(); ++index) wanted[index] = needs[index].range;

  // Windows that exist are pinned first, so that making room for one does not evict another.
  SmallVector<std::size_t, 4> missing;
  for (std::size_t index = 0; index < needs.size(); ++index) {
    Window* window = memory.find(*needs[index].replicas, needs[index].range);
    if (window && window->range == wanted[index])
      memory.pin(*pins.emplace_back(window));
    else
      missing.push_back(index);
  }
  Room room = Room::pinned;
  const std::exception_ptr error = attempt([&] {
    for (auto index = missing.begin(); index != missing.end() && room == Room::pinned; ++index)
      room = make_room(needs[*index], wanted[*index], node, pins, lock);
  });
  for (Window* window : pins) memory.touch(*window);
  if (error || room != Room::pinned) unpin(node, pins);
  if (error) std::rethrow_exception(error);
  return room;
}

Coherence::Room Coherence::make_room(const Hull& hull, Range wanted, NodeId node, Pins& pins, Lock& lock) {
  DeviceMemory& memory = on(node).memory;
  while (Window* overlapping = memory.find(*hull.replicas, wanted))
    if (overlapping->pins != 0 || !evict(*overlapping, node)) return Room::overlaps_one_in_use;
  for (;;) {
    // As they were before the lock is released, since an unpin meanwhile may be what makes room.
    const bool could_free_more = memory.pinned_count() > pins.size();
    if (Window* window = memory.open(*hull.replicas, wanted, lock)) {
      memory.pin(*pins.emplace_back(window));
      return Room::pinned;
    }
    if (on(node).write_backs != 0) return Room::full;
    Window* victim = memory.least_useful();
    if (!victim) return could_free_more || memory.pinned_count() > pins.size() ? Room::full : Room::too_small;
    if (!evict(*victim, node)) return Room::full;
  }
}

void Coherence::unpin(NodeId node, Pins& pins) {
  for (Window* window : pins) on(node).memory.unpin(*window);
  pins.clear();
}

// Returns false if the window must first be written back, and sees to that.
bool Coherence::evict(Window& window, NodeId node) {
  if (write_back(window, node, NodeSet().set().reset(node.index()))) return false;
  on(node).memory.close(window);
  return true;
}

// Sends the host what the window holds and none of the safe places does. Returns whether there is any such byte.
bool Coherence::write_back(Window& window, NodeId node, NodeSet safe_places) {
  std::vector<Range> ranges;
  bool has_changes = false;
  window.replicas.validity.for_each(window.range, [&](Range range, const Validity::State& state) {
    if (!state.holders[node.index()] || (usable_holders(state) & safe_places).any()) return;
    has_changes = true;
    if (!state.incoming[host_node.index()]) ranges.push_back(range);
  });
  for (const Range range : ranges) begin(window.replicas, {range, node, host_node}, true);
  return has_changes;
}

void Coherence::evacuate(NodeId node) {
  for (const auto& [last_use, window] : on(node).memory.windows())
    if (window->replicas.owns_host && !window->replicas.is_forgotten)
      write_back(*window, node, NodeSet().set(host_node.index()));
}

}  // namespace heddle::runtime
