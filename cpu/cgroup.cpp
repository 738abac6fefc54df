#include "cpu/cgroup.h"

#include <algorithm>
#include <fstream>
#include <string>

#include "support/arithmetic.h"

namespace heddle::cpu {
namespace {

namespace fs = std::filesystem;
using Limit = std::optional<std::uint64_t>;

// The number at a position in a file. Nothing for "max", -1 or a missing file.
Limit read_number(const fs::path& file, int position = 0) {
  std::ifstream stream(file);
  stream.imbue(std::locale::classic());
  std::int64_t number = 0;
  for (int read = 0; read <= position; ++read) stream >> number;
  return stream && number > 0 ? Limit(number) : std::nullopt;
}

Limit cores_of(Limit quota, Limit period) { return quota && period ? Limit(divide_up(*quota, *period)) : std::nullopt; }

void tighten(Limit& limit, Limit other) {
  if (other) limit = std::min(*other, limit.value_or(*other));
}

void read_group(const fs::path& folder, CgroupLimits& limits) {
  tighten(limits.cores, cores_of(read_number(folder / "cpu.max"), read_number(folder / "cpu.max", 1)));
  tighten(limits.cores, cores_of(read_number(folder / "cpu.cfs_quota_us"), read_number(folder / "cpu.cfs_period_us")));
  tighten(limits.memory_bytes, read_number(folder / "memory.max"));
  tighten(limits.memory_bytes, read_number(folder / "memory.limit_in_bytes"));
}

}  // namespace

CgroupLimits cgroup_limits(const fs::path& root) {
  CgroupLimits limits;
  std::ifstream groups(root / "proc/self/cgroup");
  // Lines are "id:controllers:path". Version 2 names no controllers.
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    fs::path folder = root / "sys/fs/cgroup";
    if (("," + controllers + ",").find(",cpu,") != std::string::npos)
      folder /= "cpu";
    else if (controllers == "memory")
      folder /= "memory";
    else if (!controllers.empty())
      continue;
    // A container may see its own group at the top, and none of the path.
    read_group(folder, limits);
    for (const fs::path& step : fs::path(path).relative_path()) read_group(folder /= step, limits);
  }
  return limits;
}

}  // namespace heddle::cpu
