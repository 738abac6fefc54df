#include "platform/devices.h"

#include <algorithm>

#include "platform/hardware.h"

namespace heddle::platform {
namespace {

std::uint32_t vector_bytes(SimdLimit limit) {
#ifdef __x86_64__
  if (limit >= SimdLimit::widest && __builtin_cpu_supports("avx512bw")) return 64;
  if (limit >= SimdLimit::avx2 && __builtin_cpu_supports("avx2")) return 32;
#endif
  return limit == SimdLimit::none ? 0 : 16;
}

Device cpu_device(const cpu::Topology& cpu) {
  return {.name = cpu.model,
          .workers = {runtime::NodeSet().set(runtime::host_node.index()), {0, cpu.cores}},
          .compute_units = cpu.cores,
          .clock_mhz = cpu.clock_mhz,
          .memory_bytes = cpu.memory_bytes,
          .max_allocation_bytes = cpu.memory_bytes / 2,
          .cache_bytes = cpu.cache_bytes,
          .cache_line_bytes = cpu.cache_line_bytes,
          .vector_bytes = vector_bytes(settings().simd)};
}

// Every handle has a copy on this host, so that limits the size of one.
Device accelerator_device(const Hardware& hardware, runtime::NodeId node) {
  const runtime::NodeDescription& description = hardware.accelerator(node).description;
  Device device = cpu_device(hardware.cpu);
  device.name = description.model;
  device.workers.nodes = runtime::only(node);
  device.has_gpu = !description.is_cpu;
  device.is_local = description.is_local;
  device.compute_units = description.compute_units;
  device.clock_mhz = description.clock_mhz;
  device.gpu = description.gpu;
  if (device.has_gpu) device.group_limits = gpu_group_limits;
  if (device.gpu) device.group_limits.local_bytes = device.gpu->local_bytes;
  if (!description.is_local) {
    device.remote_bytes = description.is_cpu ? description.memory_bytes : 0;
    return device;
  }
  device.memory_bytes = std::min(description.memory_bytes, hardware.cpu.memory_bytes);
  device.max_allocation_bytes = device.memory_bytes / 2;
  device.cache_bytes = description.cache_bytes;
  device.cache_line_bytes = 128;
  return device;
}

// Every handle has a copy on the host, so one host's memories do not add up. Programs size their data by the answer, so
// it is the largest GPU's if there is one. The CPU still takes what fits none.
Device joined(const std::vector<Device>& parts) {
  Device whole{.workers = parts.front().workers, .vector_bytes = parts.front().vector_bytes};
  std::uint64_t gpu_bytes = 0;
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    if (std::find_if(parts.begin(), part, [&](const Device& other) { return other.name == part->name; }) == part) {
      const auto alike = std::ranges::count(parts, part->name, &Device::name);
      whole.name += (whole.name.empty() ? "" : " + ") + (alike > 1 ? std::to_string(alike) + " x " : "") + part->name;
    }
    whole.workers.nodes |= part->workers.nodes;
    if (part->has_gpu && (!whole.has_gpu || part->group_limits.local_bytes < whole.group_limits.local_bytes))
      whole.group_limits = part->group_limits;
    if (!whole.gpu) whole.gpu = part->gpu;
    if (part->gpu) gpu_bytes = std::max(gpu_bytes, part->memory_bytes);
    whole.has_gpu |= part->has_gpu;
    whole.is_local &= part->is_local;
    whole.remote_bytes += part->remote_bytes;
    whole.compute_units += part->compute_units;
    whole.clock_mhz = std::max(whole.clock_mhz, part->clock_mhz);
    whole.memory_bytes = std::max(whole.memory_bytes, part->memory_bytes);
    whole.max_allocation_bytes = std::max(whole.max_allocation_bytes, part->max_allocation_bytes);
    whole.cache_bytes = std::max(whole.cache_bytes, part->cache_bytes);
    whole.cache_line_bytes = std::max(whole.cache_line_bytes, part->cache_line_bytes);
  }
  if (gpu_bytes != 0 && whole.is_local) whole.memory_bytes = gpu_bytes;
  whole.max_allocation_bytes = std::min(whole.max_allocation_bytes, whole.memory_bytes);
  return whole;
}

std::vector<Device> make_devices(const Hardware& hardware, DeviceChoice choice) {
  std::vector<Device> parts{cpu_device(hardware.cpu)};
  for (std::uint32_t node = 1; node < hardware.nodes(); ++node)
    parts.push_back(accelerator_device(hardware, runtime::NodeId{node}));
  std::erase_if(parts, [&](const Device& part) {
    return choice == (part.has_gpu ? DeviceChoice::cpu : DeviceChoice::cuda) ||
           (choice == DeviceChoice::remote && part.is_local);
  });
  if (choice == DeviceChoice::separate || parts.empty()) return parts;
  return {joined(parts)};
}

}  // namespace

const std::vector<Device>& devices() {
  static const auto* const made = new std::vector<Device>(make_devices(hardware(), settings().devices));
  return *made;
}

}  // namespace heddle::platform
