// Deals the parts of one task out to several threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

#include "cpu/numa.h"

namespace heddle::cpu {

// Each thread starts on a contiguous share of its own, so that it meets the same data in each launch of a series, and
// then helps with those near it and those that follow. Parts are always taken from the front of a share. So the thread
// that starts at share 0 passes through all parts in ascending order, and a part that waits for an earlier one never
// waits for good.
class Shares {
 public:
  explicit Shares(std::uint32_t max_count) : shares_(max_count) {}

  // No thread takes fewer than `min_chunk` parts at once, but at the end of a share.
  void reset(std::uint64_t first, std::uint64_t parts, std::uint32_t count, std::uint64_t min_chunk) {
    count_ = count;
    min_chunk_.store(std::max<std::uint64_t>(min_chunk, 1), std::memory_order_relaxed);
    std::uint64_t next = first;
    for (std::uint32_t index = 0; index < count; ++index) {
      shares_[index].next.store(next, std::memory_order_relaxed);
      next += parts / count + (index < parts % count ? 1 : 0);
      shares_[index].end = next;
    }
  }

  std::uint32_t count() const { return count_; }
  void allow_any_chunk() { min_chunk_.store(1, std::memory_order_relaxed); }

  // Calls run(first, end) until no part is left.
  template <class Run>
  void take_all(ShareOrder order, Run run) {
    const auto [first_near, near] = order.near;
    for (std::uint32_t step = 0; step < count_; ++step) {
      Share& share =
          shares_[step < near ? first_near + (order.own - first_near + step) % near : (first_near + step) % count_];
      for (std::uint64_t first = share.next.load(std::memory_order_relaxed); first < share.end;) {
        // Chunks shrink towards the end, so that the threads finish together even if parts differ in cost.
        const std::uint64_t left = share.end - first;
        const std::uint64_t chunk = std::max(left / chunks_ahead, min_chunk_.load(std::memory_order_relaxed));
        const std::uint64_t end = first + std::min(left, chunk);
        if (!share.next.compare_exchange_weak(first, end, std::memory_order_relaxed)) continue;
        run(first, end);
        first = end;
      }
    }
  }

 private:
  static constexpr std::uint64_t chunks_ahead = 8;

  struct alignas(128) Share {
    std::atomic<std::uint64_t> next = 0;
    std::uint64_t end = 0;
  };

  std::vector<Share> shares_;
  std::uint32_t count_ = 0;
  std::atomic<std::uint64_t> min_chunk_ = 1;
};

}  // namespace heddle::cpu
