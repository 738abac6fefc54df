// The devices that are made of the hardware.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/backend/accelerator.h"
#include "runtime/backend/nodes.h"

namespace heddle::platform {

// What a work-group may have.
struct GroupLimits {
  std::size_t items;
  std::array<std::size_t, 3> sizes;
  std::size_t local_bytes;
};

// Every CUDA GPU meets these, so that placement cannot make a launch invalid.
inline constexpr GroupLimits gpu_group_limits{1024, {1024, 1024, 64}, std::size_t{48} << 10};
// What Intel's CPU platform offers. A group is a loop there, and its local memory is ordinary memory.
inline constexpr GroupLimits cpu_group_limits{8192, {8192, 8192, 8192}, std::size_t{256} << 10};

// A set of workers that is offered as one device.
struct Device {
  std::string name;  // The CPU's model, a GPU's, or both joined by " + ".
  // A CPU sub-device is a copy with a narrower range of `workers.cores`, and that many compute units.
  runtime::WorkerSet workers;
  bool has_gpu = false;
  bool is_local = true;             // It has no worker on another host.
  std::uint32_t compute_units = 0;  // Cores and multiprocessors.
  std::uint32_t clock_mhz = 0;
  std::uint64_t memory_bytes = 0;
  std::uint64_t remote_bytes = 0;  // What other hosts add to that for all buffers together, though not for one.
  std::uint64_t max_allocation_bytes = 0;
  std::uint64_t cache_bytes = 0;  // The last level.
  std::uint32_t cache_line_bytes = 0;
  std::uint32_t vector_bytes = 0;  // In a SIMD register of this host.
  GroupLimits group_limits = cpu_group_limits;
  std::optional<runtime::GpuFacts> gpu;  // Of its first on this host.

  bool has_cpu() const { return workers.nodes[runtime::host_node.index()]; }
};

// Those that HEDDLE_DEVICES asks for; none if it asks for GPUs and there are none. They outlive the exit handlers.
const std::vector<Device>& devices();

}  // namespace heddle::platform
