#include "cpu/topology.h"

#include <hwloc.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <system_error>

#include "cpu/cgroup.h"

namespace heddle::cpu {
namespace {

void check(int status) {
  if (status != 0) throw std::system_error(errno, std::generic_category(), "hwloc cannot describe this machine");
}

// hwloc knows the clock only where there is cpufreq, which virtual machines lack.
std::uint32_t clock_mhz() {
  std::uint32_t khz = 0;
  if (std::ifstream("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq") >> khz) return khz / 1000;
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);)
    if (line.starts_with("cpu MHz"))
      return static_cast<std::uint32_t>(std::strtoul(line.c_str() + line.find(':') + 1, nullptr, 10));
  return 0;
}

}  // namespace

Topology discover_topology() {
  hwloc_topology_t machine = nullptr;
  check(hwloc_topology_init(&machine));
  const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner(machine, hwloc_topology_destroy);
  check(hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING));
  check(hwloc_topology_load(machine));
  const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> mask(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  check(hwloc_get_cpubind(machine, mask.get(), HWLOC_CPUBIND_PROCESS));

  Topology topology;
  for (hwloc_obj_t unit = nullptr;
       (unit = hwloc_get_next_obj_inside_cpuset_by_type(machine, mask.get(), HWLOC_OBJ_PU, unit));)
    topology.processors.push_back(unit->os_index);
  for (hwloc_obj_t part = hwloc_get_obj_inside_cpuset_by_type(machine, mask.get(), HWLOC_OBJ_PU, 0); part;
       part = part->parent) {
    if (const char* model = hwloc_obj_get_info_by_name(part, "CPUModel")) topology.model = model;
    if (!hwloc_obj_type_is_dcache(part->type)) continue;
    topology.cache_bytes = part->attr->cache.size;
    if (part->attr->cache.linesize != 0) topology.cache_line_bytes = part->attr->cache.linesize;
  }

  const CgroupLimits limits = cgroup_limits();
  const std::uint64_t processors = std::max<std::uint64_t>(1, topology.processors.size());
  const std::uint64_t memory_bytes = hwloc_get_root_obj(machine)->total_memory;
  topology.cores = static_cast<std::uint32_t>(std::min(processors, limits.cores.value_or(processors)));
  topology.memory_bytes = std::min(memory_bytes, limits.memory_bytes.value_or(memory_bytes));
  topology.clock_mhz = clock_mhz();
  return topology;
}

}  // namespace heddle::cpu
