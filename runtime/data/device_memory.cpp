#include "runtime/data/device_memory.h"

#include <algorithm>
#include <utility>

#include "support/attempt.h"

namespace heddle::runtime {
namespace {

// That of a driver's allocations, so that a byte is aligned in a window as it would be in room for the whole handle.
constexpr std::uint64_t alignment = 256;
// How many of the least recently used windows are compared.
constexpr int eviction_candidates = 16;

std::uint64_t aligned_start(Range range) { return range.begin - range.begin % alignment; }

}  // namespace

Window* DeviceMemory::find(Replicas& replicas, Range range) const {
  auto& windows = replicas.nodes[node_.index()].windows;
  const auto found = windows.upper_bound(range.begin);
  return found != windows.end() && found->second.range.begin < range.end ? &found->second : nullptr;
}

SmallVector<Window*, 4> DeviceMemory::overlapping(Replicas& replicas, Range range) const {
  SmallVector<Window*, 4> windows;
  while (Window* next = range.begin < range.end ? find(replicas, range) : nullptr)
    range.begin = windows.emplace_back(next)->range.end;
  return windows;
}

Range DeviceMemory::generous(Replicas& replicas, Range needed) const {
  const bool has_plenty = open_bytes_ + replicas.size <= device_.capacity() / 2;
  if (has_plenty && replicas.nodes[node_.index()].windows.empty()) return {0, replicas.size};
  Range all = needed;
  std::uint64_t largest = needed.size();
  for (const Window* window : overlapping(replicas, needed)) {
    all = {std::min(all.begin, window->range.begin), std::max(all.end, window->range.end)};
    largest = std::max(largest, window->range.size());
  }
  return all.size() - largest <= largest / 4 ? all : needed;
}

Window* DeviceMemory::open(Replicas& replicas, Range range, std::unique_lock<std::mutex>& lock) {
  std::optional<DeviceAddress> address;
  lock.unlock();
  const std::exception_ptr error = attempt([&] { address = device_.allocate(range.end - aligned_start(range)); });
  lock.lock();
  if (error) std::rethrow_exception(error);
  if (!address) return nullptr;
  open_bytes_ += range.size();
  const DeviceAddress origin{static_cast<std::uint64_t>(*address) - aligned_start(range)};
  Window& window =
      replicas.nodes[node_.index()].windows.emplace(range.end, Window{replicas, range, origin}).first->second;
  touch(window);
  return &window;
}

void DeviceMemory::close(Window& window) {
  window.replicas.validity.record_drop(window.range, node_);
  device_.free(window.origin + aligned_start(window.range));
  open_bytes_ -= window.range.size();
  by_last_use_.erase(window.last_use);
  window.replicas.nodes[node_.index()].windows.erase(std::uint64_t{window.range.end});
}

void DeviceMemory::pin(Window& window) {
  if (window.pins++ == 0) ++pinned_count_;
}

void DeviceMemory::unpin(Window& window) {
  if (--window.pins != 0) return;
  --pinned_count_;
  if (window.replicas.is_forgotten) close(window);
}

void DeviceMemory::touch(Window& window) {
  window.is_leaving = false;
  by_last_use_.erase(std::exchange(window.last_use, ++uses_));
  by_last_use_.emplace_hint(by_last_use_.end(), uses_, &window);
}

// One that no placed task is going to use; of those, one that holds nothing; of those, the least recently used.
Window* DeviceMemory::least_useful() const {
  Window* least = nullptr;
  std::pair least_worth{true, true};
  int seen = 0;
  for (const auto& [last_use, window] : by_last_use_) {
    if (window->pins != 0) continue;
    std::pair worth{window->replicas.nodes[node_.index()].expected_uses != 0, false};
    window->replicas.validity.for_each(
        window->range, [&](Range, const Validity::State& state) { worth.second |= state.holders[node_.index()]; });
    if (!least || worth < least_worth) std::tie(least, least_worth) = std::pair(window, worth);
    if (++seen == eviction_candidates) break;
  }
  return least;
}

}  // namespace heddle::runtime
