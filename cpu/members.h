// Counts the threads of a team, and adds up their time.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "cpu/core_slots.h"
#include "support/arithmetic.h"
#include "support/clock.h"
#include "support/threads.h"

namespace heddle::cpu {

// A counter that every core changed would pass from cache to cache once for each. So neighbours count themselves
// together, and only the first of them to come and the last to go change the team's count. Any thread may try to join
// at any time, even long after the team has ended, and may then find itself in the next.
class Members {
 public:
  explicit Members(std::uint32_t cores) : neighbourhoods_(divide_up(cores, neighbours)) {}

  // The leader is then the only member. Whoever joins sees what it has written.
  void begin() {
    busy_time_.store(0, std::memory_order_relaxed);
    count_.store(1, std::memory_order_release);
  }

  bool try_join(SlotId slot) {
    Neighbourhood& own = neighbourhoods_[slot.index() / neighbours];
    const std::scoped_lock lock(own.lock);
    if (own.members == 0 && !try_count()) return false;
    ++own.members;
    return true;
  }

  // These return true to the last member.
  bool leave_as_leader(Duration busy) { return uncount(busy); }
  bool leave(SlotId slot, Duration busy) {
    Neighbourhood& own = neighbourhoods_[slot.index() / neighbours];
    const std::scoped_lock lock(own.lock);
    own.busy_time += busy;
    return --own.members == 0 && uncount(std::exchange(own.busy_time, {}));
  }

  // The leader until it leaves, and each neighbourhood that has a member.
  std::uint32_t count() const { return count_.load(std::memory_order_relaxed); }
  Duration busy_time() const { return Duration(busy_time_.load(std::memory_order_relaxed)); }  // Once all have left.

 private:
  static constexpr std::uint32_t neighbours = 8;

  struct alignas(128) Neighbourhood {
    SpinLock lock;  // Guards the rest.
    std::uint32_t members = 0;
    Duration busy_time{};
  };

  bool try_count() {
    std::uint32_t count = count_.load(std::memory_order_relaxed);
    while (count != 0 && !count_.compare_exchange_weak(count, count + 1, std::memory_order_acquire)) {
    }
    return count != 0;
  }

  bool uncount(Duration busy) {
    busy_time_.fetch_add(busy.count(), std::memory_order_relaxed);
    return count_.fetch_sub(1, std::memory_order_acq_rel) == 1;
  }

  std::vector<Neighbourhood> neighbourhoods_;
  std::atomic<std::uint32_t> count_ = 0;
  std::atomic<Duration::rep> busy_time_ = 0;
};

}  // namespace heddle::cpu
