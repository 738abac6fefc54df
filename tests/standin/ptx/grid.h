// Runs a kernel's grid on the calling thread, a block at a time.
#pragma once

#include <cstddef>
#include <vector>

#include "tests/standin/ptx/program.h"

namespace heddle::standin::ptx {

struct Launch {
  Dimensions grid{1, 1, 1};
  Dimensions block{1, 1, 1};
  std::uint64_t dynamic_shared_bytes = 0;
  std::vector<std::byte> parameters;
  std::vector<DeviceId> reachable;  // The device that runs it, and its enabled peers.
};

inline std::uint64_t volume(const Dimensions& sizes) { return std::uint64_t{sizes[0]} * sizes[1] * sizes[2]; }

// Gives the steps that all threads took. Throws Failure when one faults.
std::uint64_t run_grid(const Program& program, const Entry& entry, const Launch& launch, const Memory& memory);

}  // namespace heddle::standin::ptx
