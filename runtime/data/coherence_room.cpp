// How a task gets room on an accelerator, and what is evicted for it.
#include <algorithm>

#include "runtime/data/coherence.h"
#include "support/attempt.h"

namespace heddle::runtime {
namespace {

bool contains(Range outer, Range inner) { return outer.begin <= inner.begin && inner.end <= outer.end; }

NodeSet all_but(NodeId node) { return NodeSet().set().reset(node.index()); }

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
  on(node).is_short_of_room = room == Room::full;
  if (error || room != Room::pinned) unpin(node, pins);
  if (error) std::rethrow_exception(error);
  return room;
}

Coherence::Room Coherence::make_room(const Hull& hull, Range wanted, NodeId node, Pins& pins, Lock& lock) {
  DeviceMemory& memory = on(node).memory;
  const auto in_the_way = memory.overlapping(*hull.replicas, wanted);
  if (std::ranges::any_of(in_the_way, [](const Window* window) { return window->pins != 0; }))
    return Room::overlaps_one_in_use;
  bool are_clean = true;
  for (Window* window : in_the_way) are_clean &= !write_back(*window, node, all_but(node));
  if (!are_clean) return Room::overlaps_one_in_use;
  for (Window* window : in_the_way) memory.close(*window);

  for (;;) {
    // As it is before the lock is released, since an unpin meanwhile may be what makes room.
    const bool is_shared = memory.pinned_count() > pins.size();
    // The driver needs memory too, to load code. Only a task that has the node to itself may try for that share.
    if (memory.has_room_for(wanted) || (!is_shared && !memory.least_useful())) {
      if (Window* window = memory.open(*hull.replicas, wanted, lock)) {
        memory.pin(*pins.emplace_back(window));
        return Room::pinned;
      }
      if (std::exchange(wanted, hull.range) != hull.range) continue;
    }
    if (on(node).write_backs != 0) return Room::full;
    Window* victim = memory.least_useful();
    if (!victim) return is_shared || memory.pinned_count() > pins.size() ? Room::full : Room::too_small;
    if (write_back(*victim, node, all_but(node))) return Room::full;
    memory.close(*victim);
  }
}

void Coherence::unpin(NodeId node, Pins& pins) {
  for (Window* window : pins) on(node).memory.unpin(*window);
  pins.clear();
}

// Sends the host what the window holds and none of the safe places does. Returns whether there is any such byte.
bool Coherence::write_back(Window& window, NodeId node, NodeSet safe_places) {
  std::vector<Range> ranges;
  bool has_changes = false;
  window.is_leaving = true;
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
