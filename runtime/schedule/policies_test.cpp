// The pieces of placement that need no machine. simulation/ tests them together.
#include "runtime/schedule/policies.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/schedule/balance.h"
#include "tests/rigs/runtime.h"

namespace heddle::runtime {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

constexpr NodeId gpu{1};
constexpr NodeId other_gpu{2};

Option needing(Duration transfer, std::uint32_t reuse, Duration run) {
  return {.node = gpu,
          .demand = {.from_host = 1000, .spread_bytes = 1000.0 / (1 + reuse)},
          .transfer = transfer,
          .run = run};
}

NodeId earliest(const std::vector<Option>& options) { return earliest_finish(options).node; }

TEST(EarliestFinish, CountsTheBacklogAndTheTransfer) {
  EXPECT_EQ(earliest({{.run = 10ms}, needing(2ms, 0, 1ms)}), gpu);
  EXPECT_EQ(earliest({{.run = 10ms}, needing(20ms, 0, 1ms)}), host_node);
  EXPECT_EQ(earliest({{.wait = {30ms}, .run = 10ms}, needing(20ms, 0, 1ms)}), gpu);
}

TEST(EarliestFinish, MovesDataThatKeepsBeingUsedOnlyToAFasterNode) {
  EXPECT_EQ(earliest({{.run = 10ms}, needing(100ms, 5, 1ms)}), host_node);
  EXPECT_EQ(earliest({{.run = 10ms}, needing(100ms, 20, 1ms)}), gpu);
  EXPECT_EQ(earliest({{.wait = {5ms}, .run = 10ms}, needing(100ms, 1000, 10ms)}), host_node);
}

TEST(Backlog, ANewTaskWaitsForWhatIsLeftAndForThoseAtLeastAsUrgent) {
  const Clock::time_point start;
  const Reservation running{.work = 10ms};
  Backlog backlog;
  for (const Reservation& reservation :
       {running, Reservation{.priority = 1, .work = 2ms}, Reservation{.priority = -1, .work = 100ms}})
    backlog.add(reservation);
  backlog.start(running, start, 1);
  EXPECT_EQ(backlog.wait(0, 1, start + 4ms, 1).for_worker, 8ms);
  EXPECT_EQ(backlog.wait(-1, 1, start + 1s, 1).for_worker, 102ms);
  EXPECT_EQ(backlog.wait(0, 1, start, 3).for_worker, 0ms);
}

TEST(Balance, PiecesEndTogetherAndATinyOneIsDropped) {
  const std::array candidates{Candidate{host_node, 0ms, 10s}, Candidate{gpu, 10ms, 30ms},
                              Candidate{other_gpu, 0ms, 20ms}};
  const Balance balanced = balance(candidates, {100, 200}, 0ms);
  EXPECT_THAT(balanced.split, ElementsAre(Piece{gpu, {100, 120}}, Piece{other_gpu, {120, 200}}));
  EXPECT_EQ(balanced.finish, 16ms);
}

TEST(Pieces, AreApartUnlessOneWritesWhatAnotherTouches) {
  const Ref<Handle> data = Handle::allocate(100);
  const auto apart = [&](Range range, Mode mode) {
    const auto first = touching({{{{*data, 0}, 50}, Mode::update}, {{{*data, 0}, 70}, Mode::read}});
    const auto second = touching({{{{*data, range.begin}, range.size()}, mode}});
    return are_apart(std::array{first->accesses(), second->accesses()});
  };
  EXPECT_TRUE(apart({50, 100}, Mode::read));
  EXPECT_TRUE(apart({70, 100}, Mode::overwrite));
  EXPECT_FALSE(apart({49, 100}, Mode::read));
  EXPECT_FALSE(apart({69, 100}, Mode::update));
}

}  // namespace
}  // namespace heddle::runtime
