// The part of the host that this process may use.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace heddle::cpu {

struct Topology {
  std::string model = "CPU";
  // The system's numbers for the hardware threads in the affinity mask. Neighbours share caches.
  std::vector<unsigned> processors;
  std::uint32_t cores = 1;  // How many of them to keep busy: fewer under a CPU quota.
  std::uint32_t clock_mhz = 0;
  std::uint64_t memory_bytes = 0;
  std::uint64_t cache_bytes = 0;  // The last level.
  std::uint32_t cache_line_bytes = 64;
};

// Throws std::system_error.
Topology discover_topology();

}  // namespace heddle::cpu
