#include "cpu/topology.h"

#include <hwloc.h>
#include <hwloc/linux.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <system_error>

#include "cpu/cgroup.h"
#include "cpu/thread_state.h"
#include "runtime/memory/host_block.h"

namespace heddle::cpu {
namespace {

void check(int status) {
  if (status != 0) throw std::system_error(errno, std::generic_category(), "hwloc cannot describe this machine");
}

using Machine = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

Machine load_machine() {
  hwloc_topology_t machine = nullptr;
  check(hwloc_topology_init(&machine));
  Machine owner(machine, hwloc_topology_destroy);
  check(hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING));
  check(hwloc_topology_load(machine));
  return owner;
}

auto new_bitmap() {
  return std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>(hwloc_bitmap_alloc(), hwloc_bitmap_free);
}

// Where a processor has several local nodes, the first is its ordinary memory.
std::vector<NumaNode> numa_nodes(hwloc_topology_t machine, const std::vector<unsigned>& processors) {
  std::vector<NumaNode> nodes;
  for (std::uint32_t core = 0; core < processors.size(); ++core) {
    const int index = hwloc_bitmap_first(hwloc_get_pu_obj_by_os_index(machine, processors[core])->nodeset);
    if (index < 0) return {};
    if (nodes.empty() || nodes.back().system_index != static_cast<unsigned>(index))
      nodes.push_back({static_cast<unsigned>(index), {core, 0}});
    ++nodes.back().cores.count;
  }
  if (nodes.size() == 1) nodes.clear();
  return nodes;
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
  const Machine owner = load_machine();
  hwloc_topology_t machine = owner.get();
  const auto mask = new_bitmap();
  // The process's threads are listed in /proc, which a chroot may lack.
  if (hwloc_get_cpubind(machine, mask.get(), HWLOC_CPUBIND_PROCESS) != 0)
    check(hwloc_get_cpubind(machine, mask.get(), HWLOC_CPUBIND_THREAD));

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
  std::uint64_t memory_bytes = hwloc_get_root_obj(machine)->total_memory;  // Zero without /sys.
  if (memory_bytes == 0) memory_bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  topology.cores = static_cast<std::uint32_t>(std::min(processors, limits.cores.value_or(processors)));
  topology.memory_bytes = std::min(memory_bytes, limits.memory_bytes.value_or(memory_bytes));
  topology.clock_mhz = clock_mhz();
  topology.numa_nodes = numa_nodes(machine, topology.processors);
  return topology;
}

// Without HWLOC_MEMBIND_STRICT a node is only preferred, so one that is full passes pages on to the others.
void stripe_host_memory(const Topology& topology) {
  if (topology.nodes_of_cores().empty()) return;
  Machine owner = load_machine();
  hwloc_membind_policy_t policy{};
  if (hwloc_get_membind(owner.get(), new_bitmap().get(), &policy, HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET) !=
          0 ||
      policy != HWLOC_MEMBIND_FIRSTTOUCH)
    return;
  runtime::HostBlock::place_large_blocks(
      [machine = owner.release(), nodes = topology.numa_nodes](std::span<std::byte> pages) {
        const auto node = new_bitmap();
        for (const Stripe& stripe : stripes_of(pages.size(), nodes)) {
          hwloc_bitmap_only(node.get(), stripe.system_index);
          hwloc_set_area_membind(machine, &pages[stripe.offset], stripe.bytes, node.get(), HWLOC_MEMBIND_BIND,
                                 HWLOC_MEMBIND_BYNODESET);
        }
      });
}

std::vector<unsigned> processors_near(const Topology& topology, std::string_view bus_id,
                                      const std::filesystem::path& root) {
  std::string name(bus_id);
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const auto local = new_bitmap();
  if (hwloc_linux_read_path_as_cpumask((root / "sys/bus/pci/devices" / name / "local_cpus").c_str(), local.get()) != 0)
    return {};
  std::vector<unsigned> near = topology.processors;
  std::erase_if(near, [&](unsigned processor) { return hwloc_bitmap_isset(local.get(), processor) == 0; });
  return near;
}

void bind_thread_near(const Topology& topology, std::string_view bus_id) {
  bind_thread(processors_near(topology, bus_id));
}

}  // namespace heddle::cpu
