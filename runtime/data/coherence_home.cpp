// How the host's copies make way when they outgrow its memory: other hosts keep the bytes, and the pages are given up.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/data/coherence.h"
#include "support/arithmetic.h"
#include "support/attempt.h"

namespace heddle::runtime {
namespace {

constexpr std::uint64_t least_room_for_a_spill = 1 << 20;

// A task or a transfer that has begun to use it, anywhere, relies on what it has seen of the validity.
bool is_at_rest(const Replicas& replicas) {
  const auto is_pinned = [](const auto& entry) { return entry.second.pins != 0; };
  return replicas.host_users == 0 && !replicas.handle->is_host_held() &&
         std::ranges::none_of(replicas.nodes,
                              [&](const Replicas::OnNode& on) { return std::ranges::any_of(on.windows, is_pinned); });
}

void discard_pages(std::byte* host, Range range) {
  const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  const auto base = reinterpret_cast<std::uintptr_t>(host);
  const std::uint64_t first = round_up(base + range.begin, page);
  const std::uint64_t end = (base + range.end) / page * page;
  if (first < end) madvise(host + (first - base), end - first, MADV_DONTNEED);
}

}  // namespace

void Coherence::note_on_host(Replicas& replicas, Range range) {
  if (!host_limit_ || !replicas.owns_host || replicas.is_forgotten || range.empty()) return;
  std::uint64_t added = range.size();
  replicas.resident.for_each(range, [&](Range part, bool is_resident) { added -= is_resident ? part.size() : 0; });
  replicas.resident.update(range, [](bool& is_resident) { is_resident = true; });
  replicas.resident.join_ends(range);
  replicas.resident_bytes += added;
  host_bytes_ += added;
  by_use_on_host_.erase(std::exchange(replicas.last_use_on_host, ++uses_on_host_));
  by_use_on_host_.emplace(uses_on_host_, &replicas);
}

void Coherence::use_on_host(const Work& work, bool is_in_use) {
  if (!host_limit_) return;
  for (const Access& access : work.accesses()) {
    if (!access.handle) continue;
    std::uint32_t& users = replicas_of(*access.handle).host_users;
    users = is_in_use ? users + 1 : users - 1;
  }
}

// Gives up the pages that the host can do without, and returns the ranges that it cannot.
std::vector<Range> Coherence::drop_from_host(Replicas& replicas) {
  std::vector<Range> resident;
  replicas.resident.for_each({0, replicas.size}, [&](Range range, bool is_resident) {
    if (is_resident) resident.push_back(range);
  });
  std::vector<Range> spare;
  std::vector<Range> needed;
  for (const Range part : resident) {
    replicas.validity.for_each(part, [&](Range range, const Validity::State& state) {
      bool is_spare = !state.holders[host_node.index()];
      for_each_node(usable_holders(state) & remote_nodes_, [&](NodeId node) {
        is_spare |= std::ranges::none_of(on(node).memory.overlapping(replicas, range), &Window::is_leaving);
      });
      std::vector<Range>& list = is_spare ? spare : needed;
      if (!list.empty() && list.back().end == range.begin)
        list.back().end = range.end;
      else
        list.push_back(range);
    });
  }
  for (const Range range : spare) {
    replicas.validity.record_drop(range, host_node);
    replicas.resident.update(range, [](bool& is_resident) { is_resident = false; });
    replicas.resident_bytes -= range.size();
    host_bytes_ -= range.size();
    discard_pages(replicas.host, range);
  }
  return needed;
}

// Sends the range to a window that can take some of it, or else says where to make one. A node that is making room for
// a task is left to it.
std::optional<Coherence::Spill> Coherence::spill(Replicas& replicas, Range range) {
  std::optional<Spill> roomiest;
  std::uint64_t most_room = std::min(range.size(), least_room_for_a_spill) - 1;
  for (std::uint32_t index = 1; index <= nodes_.size(); ++index) {
    const NodeId node{index};
    if (!remote(node) || !remote(node)->is_cpu || !is_usable(node) || on(node).is_short_of_room) continue;
    const DeviceMemory& memory = on(node).memory;
    if (const Window* window = memory.find(replicas, range)) {
      if (window->is_leaving) continue;
      const Range part{std::max(range.begin, window->range.begin), std::min(range.end, window->range.end)};
      begin(replicas, {part, host_node, node}, false);
      transfers_.back().is_spill = is_spilling_ = true;
      return std::nullopt;
    }
    if (memory.room() <= most_room) continue;
    most_room = memory.room();
    roomiest = {replicas.shared_from_this(), {range.begin, range.begin + std::min(range.size(), most_room)}, node};
  }
  is_spilling_ = roomiest.has_value();
  return roomiest;
}

std::optional<Coherence::Spill> Coherence::relieve_host() {
  for (auto next = by_use_on_host_.begin(); next != by_use_on_host_.end() && is_host_full() && !is_spilling_;) {
    Replicas& replicas = *(next++)->second;
    if (!is_at_rest(replicas)) continue;
    const std::vector<Range> needed = drop_from_host(replicas);
    if (needed.empty()) by_use_on_host_.erase(replicas.last_use_on_host);
    if (needed.empty() || !is_host_full()) continue;
    if (std::optional<Spill> wanted = spill(replicas, needed.front())) return wanted;
  }
  return std::nullopt;
}

void Coherence::make_room_for(const Spill& spill, Lock& lock) {
  DeviceMemory& memory = on(spill.node).memory;
  if (!spill.replicas->is_forgotten && !memory.find(*spill.replicas, spill.range) && memory.has_room_for(spill.range)) {
    Window* window = nullptr;
    attempt([&] { window = memory.open(*spill.replicas, spill.range, lock); });
    on(spill.node).is_short_of_room = !window;
    if (window && spill.replicas->is_forgotten) memory.close(*window);
  }
  is_spilling_ = false;
}

}  // namespace heddle::runtime
