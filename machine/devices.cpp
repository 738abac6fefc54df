// Finds the hardware, and makes devices of it.
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "machine/hardware.h"
#include "machine/machine.h"
#include "support/log.h"
#include "support/modules.h"
#include "support/settings.h"

namespace heddle::machine {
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
  void* join = find_in_module("libheddle-cluster.so", "heddle_join_hosts");
  if (!join) throw std::runtime_error(dlerror());
  found.hosts = reinterpret_cast<decltype(&heddle_join_hosts)>(join)(settings().cluster.c_str());
  const std::size_t nodes = found.local_nodes() + found.hosts->nodes().size();
  if (nodes > runtime::max_nodes)
    throw std::runtime_error(fmt::format("{} CPUs and GPUs are over the limit of {}", nodes, runtime::max_nodes));
  found.remote_nodes = found.hosts->nodes();
} catch (const std::exception& error) {
  print_message(fmt::format("the other hosts are not used: {}", error.what()));
}

Hardware find_hardware() {
  const WorkerCounts counts = final_counts();
  Hardware found{cpu::discover_topology()};
  found.cpu.cores = counts.cpus.value_or(found.cpu.cores);
  cpu::stripe_host_memory(found.cpu);
#if HEDDLE_WITH_CUDA
  if (settings().devices != DeviceChoice::cpu && counts.gpus != 0U) found.gpus = cuda::find_gpus();
  if (counts.gpus && found.gpus.size() > *counts.gpus) found.gpus.resize(*counts.gpus);
  if (found.gpus.size() >= runtime::max_nodes) found.gpus.resize(runtime::max_nodes - 1);
#endif
  if (!settings().cluster.empty()) join_hosts(found);
  return found;
}

Device cpu_device(const cpu::Topology& cpu) {
  return {.name = cpu.model,
          .workers = {runtime::NodeSet().set(runtime::host_node.index()), {0, cpu.cores}},
          .compute_units = cpu.cores,
          .clock_mhz = cpu.clock_mhz,
          .memory_bytes = cpu.memory_bytes,
          .cache_bytes = cpu.cache_bytes,
          .cache_line_bytes = cpu.cache_line_bytes};
}

std::vector<Device> gpu_devices(const Hardware& hardware) {
  std::vector<Device> devices;
  devices.reserve(hardware.gpus.size());
  for (const cuda::GpuDescription& gpu : hardware.gpus) {
    devices.push_back({.name = gpu.name,
                       .workers = {runtime::NodeSet().set(devices.size() + 1), {0, hardware.cpu.cores}},
                       .has_gpu = true,
                       .compute_units = gpu.multiprocessors,
                       .clock_mhz = gpu.clock_mhz,
                       .memory_bytes = std::min(gpu.memory_bytes, hardware.cpu.memory_bytes),
                       .cache_bytes = gpu.cache_bytes,
                       .cache_line_bytes = 128});
  }
  return devices;
}

void add_remote_devices(const Hardware& hardware, DeviceChoice choice, std::vector<Device>& devices) {
  std::size_t index = hardware.local_nodes();
  for (const mpi::NodeDescription& node : hardware.remote_nodes) {
    Device device = cpu_device(hardware.cpu);
    device.name = node.model;
    device.workers.nodes = runtime::NodeSet().set(index++);
    device.has_gpu = !node.remote.is_cpu;
    device.is_local = false;
    device.compute_units = node.compute_units;
    device.clock_mhz = node.clock_mhz;
    device.remote_bytes = device.has_gpu ? 0 : node.memory_bytes;
    if (choice != (device.has_gpu ? DeviceChoice::cpu : DeviceChoice::cuda)) devices.push_back(device);
  }
}

// Every handle has a copy on the host, and the CPU takes what fits no GPU. So one host's memories do not add up: the
// largest counts.
Device joined(const std::vector<Device>& parts) {
  Device whole{.workers = parts.front().workers};
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    if (std::find_if(parts.begin(), part, [&](const Device& other) { return other.name == part->name; }) == part) {
      const auto alike = std::ranges::count(parts, part->name, &Device::name);
      whole.name += (whole.name.empty() ? "" : " + ") + (alike > 1 ? std::to_string(alike) + " x " : "") + part->name;
    }
    whole.workers.nodes |= part->workers.nodes;
    whole.has_gpu |= part->has_gpu;
    whole.is_local &= part->is_local;
    whole.remote_bytes += part->remote_bytes;
    whole.compute_units += part->compute_units;
    whole.clock_mhz = std::max(whole.clock_mhz, part->clock_mhz);
    whole.memory_bytes = std::max(whole.memory_bytes, part->memory_bytes);
    whole.cache_bytes = std::max(whole.cache_bytes, part->cache_bytes);
    whole.cache_line_bytes = std::max(whole.cache_line_bytes, part->cache_line_bytes);
  }
  return whole;
}

std::vector<Device> make_devices(const Hardware& hardware, DeviceChoice choice) {
  std::vector<Device> parts = gpu_devices(hardware);
  if (choice != DeviceChoice::cuda) parts.insert(parts.begin(), cpu_device(hardware.cpu));
  if (choice == DeviceChoice::remote) parts.clear();
  add_remote_devices(hardware, choice, parts);
  if (choice == DeviceChoice::separate || parts.empty()) return parts;
  return {joined(parts)};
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

const Hardware& hardware() {
  static const auto* const found = new Hardware(find_hardware());
  return *found;
}

const std::vector<Device>& devices() {
  static const auto* const made = new std::vector<Device>(make_devices(hardware(), settings().devices));
  return *made;
}

}  // namespace heddle::machine
