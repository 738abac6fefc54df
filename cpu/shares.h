// Deals the parts of one task out to several threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

#include "cpu/numa.h"
#include "support/arithmetic.h"

namespace heddle::cpu {

// Each thread starts on a contiguous share of its own, so that it meets the same data in each launch of a series, and
// then helps with those near it and those that follow. Parts are always taken from the front of a share. So the thread
// that starts at share 0 passes through all parts in ascending order, and a part that waits for an earlier one never
// waits for good.
class Shares {
 public:
  explicit Shares(std::uint32_t max_count) : shares_(max_count), is_drained_(divide_up(max_count, block)) {}

  // No thread takes fewer than `min_chunk` parts at once, but at the end of a share. Chunks meet at multiples of
  // `grain`.
  void reset(std::uint64_t first, std::uint64_t parts, std::uint32_t count, std::uint64_t min_chunk,
             std::uint64_t grain = 1) {
    count_ = count;
    grain_ = grain;
    min_chunk_.store(std::max<std::uint64_t>(min_chunk, 1), std::memory_order_relaxed);
    std::uint64_t next = first;
    std::uint64_t even_end = first;
    for (std::uint32_t index = 0; index < count; ++index) {
      shares_[index].next.store(next, std::memory_order_relaxed);
      even_end += parts / count + (index < parts % count ? 1 : 0);
      shares_[index].end = next = std::min(end_of_grain(even_end), first + parts);
    }
    for (std::uint32_t index = 0; has_blocks() && index < count; index += block)
      is_drained_[index / block].store(false, std::memory_order_relaxed);
  }

  std::uint32_t count() const { return count_; }
  void allow_any_chunk() { min_chunk_.store(1, std::memory_order_relaxed); }

  // Calls run(first, end) until no part is left. Returns how many shares it looked at.
  template <class Run>
  std::uint32_t take_all(ShareOrder order, Run run) {
    const std::uint32_t end_of_near = order.near.first + order.near.count;
    std::uint32_t looks = take_between(order.own, end_of_near, run);
    looks += take_between(order.near.first, order.own, run);
    looks += take_between(end_of_near, count_, run);
    return looks + take_between(0, order.near.first, run);
  }

 private:
  static constexpr std::uint64_t chunks_ahead = 8;
  // A look at another's share is a cache miss. So whoever has been through a block of them saves the others the
  // trouble.
  static constexpr std::uint32_t block = 8;

  struct alignas(128) Share {
    std::atomic<std::uint64_t> next = 0;
    std::uint64_t end = 0;
  };

  bool has_blocks() const { return count_ > block; }
  std::uint64_t end_of_grain(std::uint64_t end) const { return grain_ == 1 ? end : divide_up(end, grain_) * grain_; }

  template <class Run>
  std::uint32_t take_between(std::uint32_t first, std::uint32_t end, Run& run) {
    std::uint32_t looks = 0;
    while (first < end) {
      const std::uint32_t end_of_block = std::min((first / block + 1) * block, count_);
      const std::uint32_t stop = std::min(end_of_block, end);
      std::atomic<bool>& is_drained = is_drained_[first / block];
      const auto is_known_drained = [&] { return has_blocks() && is_drained.load(std::memory_order_relaxed); };
      for (std::uint32_t index = first; index < stop && !is_known_drained(); ++index, ++looks)
        take(shares_[index], run);
      if (has_blocks() && first % block == 0 && stop == end_of_block && !is_known_drained())
        is_drained.store(true, std::memory_order_relaxed);
      first = stop;
    }
    return looks;
  }

  template <class Run>
  void take(Share& share, Run& run) {
    for (std::uint64_t first = share.next.load(std::memory_order_relaxed); first < share.end;) {
      // Chunks shrink towards the end, so that the threads finish together even if parts differ in cost.
      const std::uint64_t left = share.end - first;
      const std::uint64_t chunk = std::max(left / chunks_ahead, min_chunk_.load(std::memory_order_relaxed));
      const std::uint64_t end = std::min(end_of_grain(first + std::min(left, chunk)), share.end);
      if (!share.next.compare_exchange_weak(first, end, std::memory_order_relaxed)) continue;
      run(first, end);
      first = end;
    }
  }

  std::vector<Share> shares_;
  std::vector<std::atomic<bool>> is_drained_;  // By block.
  std::uint32_t count_ = 0;
  std::uint64_t grain_ = 1;
  std::atomic<std::uint64_t> min_chunk_ = 1;
};

}  // namespace heddle::cpu
