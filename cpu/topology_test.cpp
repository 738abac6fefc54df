#include "cpu/topology.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "cpu/shares.h"

namespace heddle::cpu {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::size_t mebibyte = 1 << 20;

Topology described(const char* machine) {
  setenv("HWLOC_SYNTHETIC", machine, 1);
  Topology topology = discover_topology();
  unsetenv("HWLOC_SYNTHETIC");
  return topology;
}

std::vector<std::uint64_t> parts_taken(ShareOrder order, std::uint32_t count) {
  Shares shares(count);
  shares.reset(0, count, count, 1);
  std::vector<std::uint64_t> parts;
  shares.take_all(order, [&](std::uint64_t first, std::uint64_t) { parts.push_back(first); });
  return parts;
}

TEST(Numa, CoresAreNumberedNodeByNodeHoweverTheSystemNumbersThem) {
  const Topology topology = described("package:2 [numa] core:2 pu:1(indexes=0,2,1,3)");
  EXPECT_THAT(topology.processors, ElementsAre(0, 2, 1, 3));
  EXPECT_THAT(topology.numa_nodes, ElementsAre(NumaNode{0, {0, 2}}, NumaNode{1, {2, 2}}));
}

TEST(Numa, OneNodeLeavesNothingToChoose) {
  EXPECT_THAT(described("package:2 core:2 pu:2").numa_nodes, IsEmpty());
  EXPECT_THAT(described("package:1 [numa] [numa] core:4 pu:1").numa_nodes, IsEmpty());
  EXPECT_THAT((Topology{.processors = {0, 1}, .cores = 1, .numa_nodes = {{0, {0, 1}}, {1, {1, 1}}}}.nodes_of_cores()),
              IsEmpty());
  EXPECT_THAT(stripes_of(64 * mebibyte, {}), IsEmpty());
  EXPECT_THAT(parts_taken(share_order(SlotId{0}, SlotId{3}, {0, 4}, 4, {}), 4), ElementsAre(1, 2, 3, 0));
}

TEST(Numa, StripesFollowTheNodesSharesOfTheCores) {
  const NumaNode uneven[] = {{4, {0, 6}}, {1, {6, 2}}};
  EXPECT_THAT(stripes_of(65 * mebibyte, uneven),
              ElementsAre(Stripe{0, 48 * mebibyte, 4}, Stripe{48 * mebibyte, 17 * mebibyte, 1}));
  EXPECT_THAT(stripes_of(2 * mebibyte, uneven), ElementsAre(Stripe{0, 2 * mebibyte, 4}));
}

TEST(Numa, ACoreHelpsItsOwnNodeFirstAndTheLeaderGoesInOrder) {
  const std::vector<NumaNode> nodes = described("package:3 [numa] core:3 pu:1").numa_nodes;
  const auto taken = [&](std::uint32_t slot, runtime::CoreRange team) {
    return parts_taken(share_order(SlotId{slot}, SlotId{7}, team, team.count, nodes), team.count);
  };
  EXPECT_THAT(taken(5, {0, 9}), ElementsAre(5, 3, 4, 6, 7, 8, 0, 1, 2));
  EXPECT_THAT(taken(7, {0, 9}), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8));
  EXPECT_THAT(taken(0, {0, 9}), ElementsAre(7, 8, 6, 0, 1, 2, 3, 4, 5));
  EXPECT_THAT(taken(5, {4, 4}), ElementsAre(1, 0, 2, 3));
}

TEST(Numa, AThreadGoesNearAPciDeviceOnlyWithinTheAffinityMask) {
  std::string folder = testing::TempDir() + "heddle pci XXXXXX";
  const std::filesystem::path root = mkdtemp(folder.data());
  std::filesystem::create_directories(root / "sys/bus/pci/devices/0000:af:00.0");
  std::ofstream(root / "sys/bus/pci/devices/0000:af:00.0/local_cpus") << "00000001,000000f0\n";
  const Topology topology{.processors = {0, 5, 32, 33}};
  EXPECT_THAT(processors_near(topology, "0000:AF:00.0", root), ElementsAre(5, 32));
  EXPECT_THAT(processors_near(topology, "0000:01:00.0", root), IsEmpty());
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace heddle::cpu
