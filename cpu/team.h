// The threads that are running one task together.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>

#include "cpu/core_slots.h"
#include "cpu/members.h"
#include "cpu/shares.h"
#include "runtime/execute/processor.h"

namespace heddle::cpu {

// A team starts with its leader as the only member. Whoever leaves last ends the task. Teams are reused, and
// last as long as the pool.
struct Team {
  explicit Team(std::uint32_t cores) : shares(cores), members(cores) {}

  bool has_parts_left() const { return is_open.load(std::memory_order_relaxed); }
  void close() {
    if (has_parts_left()) is_open.store(false, std::memory_order_relaxed);
  }

  // Set before anyone can join.
  runtime::CpuJob job{};
  runtime::CoreRange cores;
  SlotId leader;
  Shares shares;

  std::atomic<bool> is_open = false;
  Members members;
  std::exception_ptr error;  // Guarded by the pool's lock.
};

}  // namespace heddle::cpu
