// Makes the C library fail on demand, for Heddle as for the rest of the process.
#pragma once

#include <atomic>

namespace heddle::robustness {

inline constexpr bool can_fail_allocations = HEDDLE_CAN_FAIL_ALLOCATIONS;

// This thread's allocation fails once that many have succeeded. It is then negative, as it is when none is to fail.
extern thread_local long allocations_left;

// What happens halfway through a write to a file, once `writes_left` of them have succeeded.
enum class WriteFault { none, disk_full, killed };
extern std::atomic<WriteFault> write_fault;
extern std::atomic<long> writes_left;

}  // namespace heddle::robustness
