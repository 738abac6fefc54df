#include "mpi/spilling.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "support/arithmetic.h"

namespace heddle::mpi {
namespace {

using runtime::Allocation;
using runtime::Coherence;
using runtime::host_node;
using runtime::NodeId;
using runtime::Replicas;

constexpr std::uint64_t least_space_for_a_spill = 1 << 20;

// A task or a transfer that has begun to use it, anywhere, relies on what it has seen of the validity.
bool is_pinned_anywhere(const Replicas& replicas) {
  return std::ranges::any_of(replicas.nodes, [](const Replicas::OnNode& on) {
    return std::ranges::any_of(on.allocations, [](const auto& entry) { return entry.second.pins != 0; });
  });
}

void discard_pages(std::byte* host, Range range) {
  const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  const auto base = reinterpret_cast<std::uintptr_t>(host);
  const std::uint64_t first = round_up(base + range.begin, page);
  const std::uint64_t end = (base + range.end) / page * page;
  if (first < end) madvise(host + (first - base), end - first, MADV_DONTNEED);
}

}  // namespace

void Spilling::note_on_host(Replicas& replicas, Range range) {
  if (!replicas.owns_host || replicas.is_forgotten || range.empty()) return;
  OnHost& copy = on_host_[&replicas];
  std::uint64_t added = range.size();
  copy.resident.for_each(range, [&](Range part, bool is_resident) { added -= is_resident ? part.size() : 0; });
  copy.resident.update(range, [](bool& is_resident) { is_resident = true; });
  copy.resident.join_ends(range);
  copy.resident_bytes += added;
  host_bytes_ += added;
  by_last_use_.erase(std::exchange(copy.last_use, ++uses_));
  by_last_use_.emplace(uses_, &replicas);
}

void Spilling::note_use(Replicas& replicas, bool is_in_use) {
  std::uint32_t& users = on_host_[&replicas].users;
  users = is_in_use ? users + 1 : users - 1;
}

void Spilling::forget(Replicas& replicas) {
  const auto copy = on_host_.extract(&replicas);
  if (!copy) return;
  host_bytes_ -= copy.mapped().resident_bytes;
  by_last_use_.erase(copy.mapped().last_use);
}

// Gives up the pages that the host can do without, and returns the ranges that it cannot.
std::vector<Range> Spilling::drop_from_host(Coherence& coherence, Replicas& replicas) {
  OnHost& copy = on_host_.at(&replicas);
  std::vector<Range> spare;
  std::vector<Range> needed;
  copy.resident.for_each({0, replicas.size}, [&](Range part, bool is_resident) {
    if (!is_resident) return;
    replicas.validity.for_each(part, [&](Range range, const runtime::Validity::State& state) {
      bool is_spare = !state.holders[host_node.index()];
      runtime::for_each_node(coherence.usable_holders(state) & remote_nodes_, [&](NodeId node) {
        is_spare |=
            std::ranges::none_of(coherence.allocations(node).overlapping(replicas, range), &Allocation::is_leaving);
      });
      append(is_spare ? spare : needed, range);
    });
  });
  for (const Range range : spare) {
    replicas.validity.record_drop(range, host_node);
    copy.resident.update(range, [](bool& is_resident) { is_resident = false; });
    copy.resident_bytes -= range.size();
    host_bytes_ -= range.size();
    discard_pages(replicas.host, range);
  }
  return needed;
}

// Sends the range to an allocation that can take some of it, or else wishes for one. A node that is clearing space for
// a task is left to it.
void Spilling::spill(Coherence& coherence, Replicas& replicas, Range range) {
  std::uint64_t most_space = std::min(range.size(), least_space_for_a_spill) - 1;
  for (std::uint32_t index = 1; index < replicas.nodes.size(); ++index) {
    const NodeId node{index};
    const runtime::Allocations& allocations = coherence.allocations(node);
    if (!remote_nodes_[index] || !coherence.description(node).is_cpu || !coherence.is_usable(node) ||
        allocations.is_short)
      continue;
    if (const Allocation* found = allocations.find(replicas, range)) {
      if (found->is_leaving) continue;
      const Range part{std::max(range.begin, found->range.begin), std::min(range.end, found->range.end)};
      coherence.begin(replicas, {part, host_node, node}, runtime::Transfer::Purpose::spill);
      wish_.reset();
      is_spilling_ = true;
      return;
    }
    if (allocations.free_bytes() <= most_space) continue;
    most_space = allocations.free_bytes();
    wish_ = {replicas.shared_from_this(), {range.begin, range.begin + std::min(range.size(), most_space)}, node};
  }
  is_spilling_ = wish_.has_value();
}

std::optional<NodeId> Spilling::relieve(Coherence& coherence) {
  for (auto next = by_last_use_.begin(); next != by_last_use_.end() && is_host_full() && !is_spilling_;) {
    Replicas& replicas = *(next++)->second;
    const OnHost& copy = on_host_.at(&replicas);
    if (copy.users != 0 || replicas.handle->is_host_held() || is_pinned_anywhere(replicas)) continue;
    const std::vector<Range> needed = drop_from_host(coherence, replicas);
    if (needed.empty()) by_last_use_.erase(copy.last_use);
    if (needed.empty() || !is_host_full()) continue;
    spill(coherence, replicas, needed.front());
    if (wish_) return wish_->node;
  }
  return std::nullopt;
}

std::optional<runtime::AllocationRequest> Spilling::take_request(Coherence& coherence, NodeId node) {
  if (!wish_ || wish_->node != node) return std::nullopt;
  const auto [replicas, range, chosen] = *std::exchange(wish_, std::nullopt);
  const runtime::Allocations& allocations = coherence.allocations(node);
  is_spilling_ = coherence.is_usable(node) && !replicas->is_forgotten && !allocations.find(*replicas, range) &&
                 range.size() <= allocations.free_bytes();
  return is_spilling_ ? std::optional(allocations.request(*replicas, range)) : std::nullopt;
}

}  // namespace heddle::mpi
