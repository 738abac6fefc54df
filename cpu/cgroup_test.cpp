#include "cpu/cgroup.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <string>

namespace heddle::cpu {
namespace {

CgroupLimits limits_with(const std::map<std::string, std::string>& files) {
  std::string folder = testing::TempDir() + "heddle cgroup XXXXXX";
  const std::filesystem::path root = mkdtemp(folder.data());
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const CgroupLimits limits = cgroup_limits(root);
  std::filesystem::remove_all(root);
  return limits;
}

TEST(Cgroup, TheTightestAncestorCountsInVersion2) {
  const auto [cores, memory] = limits_with({{"proc/self/cgroup", "0::/batch/job\n"},
                                            {"sys/fs/cgroup/batch/cpu.max", "250000 100000\n"},
                                            {"sys/fs/cgroup/batch/memory.max", "max\n"},
                                            {"sys/fs/cgroup/batch/job/cpu.max", "max 100000\n"},
                                            {"sys/fs/cgroup/batch/job/memory.max", "1073741824\n"}});
  EXPECT_EQ(cores, 3);
  EXPECT_EQ(memory, 1 << 30);
}

TEST(Cgroup, AContainerSeesItsOwnGroupAtTheTopInVersion1) {
  const auto [cores, memory] = limits_with({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/box/1\n3:memory:/box/1\n"},
                                            {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n"},
                                            {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"},
                                            {"sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n"}});
  EXPECT_EQ(cores, 1);
  EXPECT_EQ(memory, 4096);
}

TEST(Cgroup, NoQuotaAndNoFilesMeanNoLimit) {
  EXPECT_FALSE(limits_with({}).cores);
  EXPECT_FALSE(limits_with({{"proc/self/cgroup", "1:cpu:/\n"},
                            {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                            {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}})
                   .cores);
}

}  // namespace
}  // namespace heddle::cpu
