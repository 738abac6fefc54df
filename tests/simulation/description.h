// A machine and a job, as the simulation and its yardstick are told of them.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mpi/links.h"
#include "runtime/work/work.h"
#include "support/id.h"

namespace heddle::simulation {

// Rates are per nanosecond: GFLOP/s and GB/s.
struct Gpu {
  std::string name;
  double flops;
  double memory_rate;
  std::uint64_t memory_bytes;
  std::optional<mpi::Link> remote;  // Then it is the CPU of another host, and is like this one's.
};

struct Machine {
  std::string name;
  std::uint32_t cores;
  std::vector<Gpu> gpus;
  double core_flops = 30;
  double core_memory_rate = 10;
  double memory_rate = 200;  // Of all the cores together.
  double link_rate = 12;     // Each way, for each GPU.
  double peer_rate = 0;      // 0 if GPUs cannot reach one another.
};

inline constexpr Duration link_latency = std::chrono::microseconds(10);
inline constexpr Duration kernel_overhead = std::chrono::microseconds(3);

using BufferId = Id<struct BufferTag>;

struct BufferAccess {
  BufferId buffer;
  runtime::Mode mode;
  std::uint64_t halo_bytes = 0;  // That a piece accesses on each side of its own share of the buffer.
};

// One task. With no kernel, the program reads the buffers.
struct Step {
  std::string kernel;
  std::vector<BufferAccess> uses;
  double flops = 0;
  double bytes = 0;
  double gpu_efficiency = 1;
  std::uint64_t slabs = 1;
  int priority = 0;
};

// All of its buffers start on the host.
struct Job {
  std::string name;
  std::vector<std::uint64_t> buffer_bytes;
  std::vector<Step> steps;
  bool has_one_core_tasks = false;  // Otherwise each task uses all the cores, as a launch does.

  BufferId add_buffer(std::uint64_t bytes) {
    buffer_bytes.push_back(bytes);
    return BufferId(static_cast<std::uint32_t>(buffer_bytes.size() - 1));
  }
};

inline Duration nanoseconds(double count) { return Duration(static_cast<Duration::rep>(count)); }

// On `cores` cores of a host, or on a GPU. It is bound by arithmetic or by memory.
inline Duration run_time(const Machine& machine, const Step& step, runtime::NodeId node, std::uint32_t cores) {
  if (node == runtime::host_node || machine.gpus[node.index() - 1].remote)
    return nanoseconds(std::max(step.flops / (machine.core_flops * cores),
                                step.bytes / std::min(machine.memory_rate, machine.core_memory_rate * cores)));
  const Gpu& gpu = machine.gpus[node.index() - 1];
  return nanoseconds(std::max(step.flops / gpu.flops, step.bytes / gpu.memory_rate) / step.gpu_efficiency);
}

inline Duration transfer_time(std::uint64_t bytes, double rate) {
  return link_latency + nanoseconds(static_cast<double>(bytes) / rate);
}

}  // namespace heddle::simulation
