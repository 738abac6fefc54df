// The part of the host that this process may use.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "cpu/numa.h"

namespace heddle::cpu {

struct Topology {
  // Only a worker that is bound to one processor has a node.
  std::vector<NumaNode> nodes_of_cores() const {
    return cores == processors.size() ? numa_nodes : std::vector<NumaNode>();
  }

  std::string model = "CPU";
  // The system's numbers for the hardware threads in the affinity mask. Neighbours share caches.
  std::vector<unsigned> processors;
  std::uint32_t cores = 1;           // How many of them to keep busy: fewer under a CPU quota.
  std::vector<NumaNode> numa_nodes;  // Of the processors; empty if they are all in one.
  std::uint32_t clock_mhz = 0;
  std::uint64_t memory_bytes = 0;
  std::uint64_t cache_bytes = 0;  // The last level.
  std::uint32_t cache_line_bytes = 64;
};

// Throws std::system_error.
Topology discover_topology();

// Has large blocks of host memory striped over the nodes from now on, unless the process has a memory policy of its
// own.
void stripe_host_memory(const Topology& topology);

// Those of the topology's processors that are closest to the PCI device "domain:bus:device.function". May be none.
// `root` holds sys/.
std::vector<unsigned> processors_near(const Topology& topology, std::string_view bus_id,
                                      const std::filesystem::path& root = "/");

// Keeps the calling thread on them, if there are any and the system allows it.
void bind_thread_near(const Topology& topology, std::string_view bus_id);

}  // namespace heddle::cpu
