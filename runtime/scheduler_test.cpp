#include "runtime/scheduler.h"

#include <gtest/gtest.h>

#include <set>
#include <vector>

namespace heddle::runtime {
namespace {

using namespace std::chrono_literals;

constexpr NodeId gpu{1};

NodeId place(const std::vector<Option>& options) { return EarliestFinish().place(options).node; }

TEST(EarliestFinish, IndependentUntimedTasksSpreadOverAllNodes) {
  std::vector<Option> options{
      {host_node}, {.node = gpu, .bytes_to_move = 4096}, {.node = NodeId{2}, .bytes_to_move = 4096}};
  std::set<NodeId> used;
  for (int task = 0; task < 3; ++task) {
    const auto [node, expected] = EarliestFinish().place(options);
    options[node.index()].backlog += expected;
    used.insert(node);
  }
  EXPECT_EQ(used.size(), 3);
}

TEST(EarliestFinish, ATaskWaitsForTheNodeWithItsDataIfMovingItTakesLonger) {
  EXPECT_EQ(place({{host_node, 0ms, 1ms, 800'000'000}, {gpu, 20ms, 1ms, 0}}), gpu);
  EXPECT_EQ(place({{host_node, 0ms, 1ms, 8'000'000}, {gpu, 20ms, 1ms, 0}}), host_node);
}

TEST(EarliestFinish, ANodeIsTriedForLongWorkAndThenJudgedByItsTime) {
  EXPECT_EQ(place({{host_node, 0ms, 2us}, {gpu, 0ms, std::nullopt}}), host_node);
  EXPECT_EQ(place({{host_node, 0ms, 5ms}, {gpu, 0ms, std::nullopt}}), gpu);
  EXPECT_EQ(place({{host_node, 0ms, 5ms}, {gpu, 0ms, 50ms}}), host_node);
}

TEST(EarliestFinish, AnIteratedTaskPaysForItsUploadOnceItHasLostAsMuchByStaying) {
  const auto place_after = [](std::uint32_t reuse) {
    return place({{host_node, 0ms, 11ms}, {gpu, 0ms, 1ms, 800'000'000, reuse}});
  };
  EXPECT_EQ(place_after(9), host_node);
  EXPECT_EQ(place_after(11), gpu);
}

}  // namespace
}  // namespace heddle::runtime
