#include "runtime/memory/allocations.h"

#include <cassert>

namespace heddle::runtime {
namespace {

// That of a driver's allocations, so that a byte is aligned as it would be in an allocation for the whole handle.
constexpr std::uint64_t device_alignment = 256;

// How many of the least recently used allocations are compared.
constexpr int eviction_candidates = 16;

std::uint64_t aligned_start(Range range) { return range.begin - range.begin % device_alignment; }

}  // namespace

std::size_t AllocationRequest::bytes() const { return range.end - aligned_start(range); }

Allocation* Allocations::find(Replicas& replicas, Range range) const {
  auto& allocations = replicas.nodes[node_.index()].allocations;
  const auto found = allocations.upper_bound(range.begin);
  return found != allocations.end() && found->second.range.begin < range.end ? &found->second : nullptr;
}

SmallVector<Allocation*, 4> Allocations::overlapping(Replicas& replicas, Range range) const {
  SmallVector<Allocation*, 4> found;
  while (Allocation* next = range.begin < range.end ? find(replicas, range) : nullptr)
    range.begin = found.emplace_back(next)->range.end;
  return found;
}

Range Allocations::generous(Replicas& replicas, Range needed) const {
  const bool has_plenty = used_bytes_ + replicas.size <= memory_.capacity() / 2;
  Range all = needed;
  std::uint64_t largest = needed.size();
  for (const Allocation* allocation : overlapping(replicas, needed)) {
    all = hull(all, allocation->range);
    largest = std::max(largest, allocation->range.size());
  }
  if (has_plenty && replicas.nodes[node_.index()].allocations.empty())
    all = {0, replicas.size};
  else if (all.size() - largest > largest / 4)
    all = needed;
  return would_refuse(all) ? needed : all;
}

void Allocations::answer(const AllocationRequest& request, std::optional<DeviceAddress> address) {
  const auto& [replicas, range, node, frees_before] = request;
  assert(node == node_ && !find(*replicas, range));
  is_short = !address;
  if (!address && frees_before == frees_) refused_bytes_ = std::min(refused_bytes_, range.size());
  if (!address) return;
  used_bytes_ += range.size();
  const DeviceAddress origin{static_cast<std::uint64_t>(*address) - aligned_start(range)};
  Allocation& made =
      replicas->nodes[node_.index()].allocations.emplace(range.end, Allocation{*replicas, range, origin}).first->second;
  note_use(made);
  if (replicas->is_forgotten) free(made);
}

void Allocations::free(Allocation& allocation) {
  assert(allocation.pins == 0);
  allocation.replicas.validity.record_drop(allocation.range, node_);
  memory_.free(allocation.origin + aligned_start(allocation.range));
  used_bytes_ -= allocation.range.size();
  ++frees_;
  forget_refusal();
  by_last_use_.erase(allocation.last_use);
  allocation.replicas.nodes[node_.index()].allocations.erase(std::uint64_t{allocation.range.end});
}

void Allocations::pin(Allocation& allocation) {
  if (allocation.pins++ == 0) ++pinned_count_;
}

void Allocations::unpin(Allocation& allocation) {
  assert(allocation.pins != 0);
  if (--allocation.pins != 0) return;
  --pinned_count_;
  if (allocation.replicas.is_forgotten) free(allocation);
}

void Allocations::note_use(Allocation& allocation) {
  allocation.is_leaving = false;
  by_last_use_.erase(std::exchange(allocation.last_use, ++uses_));
  by_last_use_.emplace_hint(by_last_use_.end(), uses_, &allocation);
}

// One that no placed task is going to use; of those, one that holds nothing; of those, the least recently used.
Allocation* Allocations::least_useful() const {
  Allocation* least = nullptr;
  std::pair least_worth{true, true};
  int seen = 0;
  for (const auto& [last_use, allocation] : by_last_use_) {
    if (allocation->pins != 0) continue;
    std::pair worth{allocation->replicas.nodes[node_.index()].expected_uses != 0, false};
    allocation->replicas.validity.for_each(
        allocation->range, [&](Range, const Validity::State& state) { worth.second |= state.holders[node_.index()]; });
    if (!least || worth < least_worth) std::tie(least, least_worth) = std::pair(allocation, worth);
    if (++seen == eviction_candidates) break;
  }
  return least;
}

}  // namespace heddle::runtime
