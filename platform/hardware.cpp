#include "platform/hardware.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <mutex>

#include "cuda/gpus.h"
#include "support/log.h"
#include "support/modules.h"

namespace heddle::platform {
namespace {

std::mutex asking_mutex;  // Guards these two.
WorkerCounts asked_counts;
bool is_too_late_to_ask = false;

WorkerCounts overridden(WorkerCounts counts, WorkerCounts by) {
  return {by.cpus ? by.cpus : counts.cpus, by.gpus ? by.gpus : counts.gpus};
}

WorkerCounts final_counts() {
  const std::scoped_lock lock(asking_mutex);
  is_too_late_to_ask = true;
  return overridden(asked_counts, settings().workers);
}

// The user has asked for them, and so is told if they cannot be had.
void join_hosts(Hardware& found) try {
  if (settings().check != Check::off) throw std::runtime_error("HEDDLE_CHECK watches only this one");
  void* join = find_in_module("libheddle-cluster.so.0", "heddle_join_hosts");
  if (!join) throw std::runtime_error(dlerror());
  const auto& remote = *reinterpret_cast<decltype(&heddle_join_hosts)>(join)(settings().cluster.c_str());
  if (const std::size_t nodes = found.nodes() + remote.size(); nodes > runtime::max_nodes)
    throw std::runtime_error(fmt::format("{} CPUs and GPUs are over the limit of {}", nodes, runtime::max_nodes));
  for (const auto& [accelerator, link] : remote) {
    found.links.add(runtime::NodeId{static_cast<std::uint32_t>(found.nodes())}, link);
    found.accelerators.push_back(accelerator);
  }
} catch (const std::exception& error) {
  print_message(fmt::format("the other hosts are not used: {}", error.what()));
}

Hardware find_hardware() {
  const WorkerCounts counts = final_counts();
  Hardware found{cpu::discover_topology()};
  found.cpu.cores = counts.cpus.value_or(found.cpu.cores);
  cpu::stripe_host_memory(found.cpu);
  if (settings().devices != DeviceChoice::cpu && counts.gpus != 0U) found.accelerators = cuda::find_gpus();
  const std::size_t most = std::min<std::size_t>(counts.gpus.value_or(max_worker_count), runtime::max_nodes - 1);
  found.accelerators.resize(std::min(found.accelerators.size(), most));
  for (std::size_t node = 1; node < found.nodes(); ++node) found.gpus.set(node);
  if (!settings().cluster.empty()) join_hosts(found);
  return found;
}

}  // namespace

bool ask_for_workers(WorkerCounts counts) {
  const std::scoped_lock lock(asking_mutex);
  if (!is_too_late_to_ask) asked_counts = overridden(asked_counts, counts);
  return !is_too_late_to_ask;
}

// The rest is for the program's own data, and the system's.
std::uint64_t Hardware::bytes_for_buffers() const {
  return settings().memory_mebibytes ? std::uint64_t{*settings().memory_mebibytes} << 20 : cpu.memory_bytes / 4 * 3;
}

void Hardware::bind_thread_near(runtime::NodeId node) const {
  if (node != runtime::host_node && !accelerator(node).description.bus_id.empty())
    cpu::bind_thread_near(cpu, accelerator(node).description.bus_id);
}

const Hardware& hardware() {
  static const auto* const found = new Hardware(find_hardware());
  return *found;
}

std::string worker_name(runtime::NodeId node) {
  return node == runtime::host_node ? "cpu" : hardware().accelerator(node).description.name;
}

}  // namespace heddle::platform
