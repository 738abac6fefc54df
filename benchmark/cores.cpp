#include "benchmark/cores.h"

#include <sched.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

namespace heddle::benchmark {
namespace {

using AffinityMask = std::array<cpu_set_t, 8>;  // For as many processors as Linux can have.

AffinityMask own_affinity() {
  AffinityMask mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot read the affinity mask");
  return mask;
}

}  // namespace

std::vector<std::uint32_t> core_counts(std::uint32_t most) {
  std::vector<std::uint32_t> counts;
  for (std::uint32_t count = 1; count < most; count *= 2) counts.push_back(count);
  counts.push_back(most);
  return counts;
}

std::uint32_t usable_cores() {
  return static_cast<std::uint32_t>(CPU_COUNT_S(sizeof(AffinityMask), own_affinity().data()));
}

void keep_to_cores(std::uint32_t count) {
  AffinityMask mask = own_affinity();
  std::uint32_t kept = 0;
  for (std::size_t processor = 0; processor < mask.size() * CPU_SETSIZE; ++processor)
    if (CPU_ISSET_S(processor, sizeof mask, mask.data()) && ++kept > count)
      CPU_CLR_S(processor, sizeof mask, mask.data());
  if (sched_setaffinity(0, sizeof mask, mask.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot set the affinity mask");
  setenv("HEDDLE_CPUS", std::to_string(count).c_str(), 1);
  setenv("HEDDLE_DEVICES", "cpu", 1);
}

}  // namespace heddle::benchmark
