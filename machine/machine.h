// The machine that this process runs on: what it has, the devices made of it, and its runtime.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/sequence.h"
#include "runtime/task.h"
#include "runtime/timings.h"
#include "runtime/workers.h"
#include "support/settings.h"

namespace heddle::machine {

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
  std::uint64_t cache_bytes = 0;   // The last level.
  std::uint32_t cache_line_bytes = 0;

  const GroupLimits& group_limits() const { return has_gpu ? gpu_group_limits : cpu_group_limits; }
};

// The devices that HEDDLE_DEVICES asks for; none if it asks for GPUs and there are none. The first call loads the CUDA
// driver, if there is one, but starts no thread of Heddle's unless it joins other hosts. The result outlives the exit
// handlers.
const std::vector<Device>& devices();

// Sets those that are given, unless the settings do. Returns false, too late, once the hardware has been looked at.
bool ask_for_workers(WorkerCounts counts);

// Threads start when there is first work for them.
Ref<runtime::Sequence> make_sequence(const runtime::WorkerSet& workers, runtime::SequenceOptions options);
Ref<runtime::Gate> make_gate();

// What has been learned of the times of one kind of work. With several nodes, all who give the same key share it, and
// it is kept between runs. So the key names what the work does, and is the same in each run.
std::shared_ptr<runtime::Timings> timings(std::string_view key);

// For a new handle whose host copy is reached only by tasks and through `map`: other hosts may keep its bytes when this
// one is full. Waits until there is room for those that it starts with.
void let_other_hosts_keep(runtime::Handle& handle);

// "cpu", "cuda0", "b/cpu", "b/cuda0" and so on, for Task::node.
std::string worker_name(runtime::NodeId node);

// What each node has done so far, as HEDDLE_STATS prints it.
std::vector<runtime::WorkerStatistics> statistics();

}  // namespace heddle::machine
