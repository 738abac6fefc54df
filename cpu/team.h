// The threads that are running one task together.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>

#include "cpu/core_slots.h"
#include "cpu/shares.h"
#include "runtime/execute/processor.h"

namespace heddle::cpu {

// A team starts with its leader as the only member. Whoever leaves last ends the task. Teams are reused.
struct Team {
  explicit Team(std::uint32_t cores) : shares(cores) {}

  bool has_parts_left() const { return is_open.load(std::memory_order_relaxed); }

  bool try_join() {
    std::uint32_t count = members.load(std::memory_order_relaxed);
    while (count != 0 && !members.compare_exchange_weak(count, count + 1, std::memory_order_relaxed)) {
    }
    return count != 0;
  }

  // Returns true to the last member.
  bool leave() { return members.fetch_sub(1, std::memory_order_acq_rel) == 1; }

  // Set before anyone can join.
  runtime::CpuJob job{};
  runtime::CoreRange cores;
  SlotId leader;
  Shares shares;

  std::atomic<bool> is_open = false;
  std::atomic<std::uint32_t> members = 0;
  std::atomic<Duration::rep> busy_time = 0;  // Of all members together.
  std::exception_ptr error;                  // Guarded by the pool's lock.
};

}  // namespace heddle::cpu
