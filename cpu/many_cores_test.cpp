// What a launch on 128 cores costs, counted in operations. These need no threads: the test plays each core in turn.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <set>
#include <vector>

#include "cpu/core_slots.h"
#include "cpu/members.h"
#include "cpu/notice_board.h"
#include "cpu/shares.h"

namespace heddle::cpu {
namespace {

constexpr std::uint32_t many = 128;

TEST(ManyCores, ThoseThatFinishTogetherDoNotEachLookAtEveryShare) {
  Shares shares(many);
  for (int launch = 0; launch < 2; ++launch) {
    shares.reset(0, many, many, 1);
    std::vector<int> runs(many);
    std::uint32_t looks = 0;
    // Each core starts while the one before it is in its only part.
    const std::function<void(std::uint32_t)> start = [&](std::uint32_t core) {
      const std::uint32_t own_looks = shares.take_all({core, {0, many}}, [&](std::uint64_t part, std::uint64_t) {
        ++runs[part];
        if (core + 1 < many) start(core + 1);
      });
      looks += own_looks;
    };
    start(0);
    EXPECT_EQ(std::ranges::count(runs, 1), many);
    EXPECT_LT(looks, 4 * many);
  }
}

TEST(ManyCores, OneThatComesAloneTakesEveryPartWhereverItStarts) {
  constexpr std::uint32_t count = 45;
  Shares shares(many);
  for (std::uint32_t own = 0; own < count; ++own) {
    shares.reset(0, 100, count, 1);
    std::vector<int> runs(100);
    shares.take_all({own, {own / 15 * 15, 15}}, [&](std::uint64_t first, std::uint64_t end) {
      for (; first < end; ++first) ++runs[first];
    });
    EXPECT_EQ(std::ranges::count(runs, 1), 100) << own;
  }
}

TEST(ManyCores, FewOfATeamChangeItsCountAndTheLastToLeaveKnowsIt) {
  Members members(many);
  EXPECT_FALSE(members.try_join(SlotId{5}));
  members.begin();
  for (std::uint32_t core = 1; core < many; ++core) ASSERT_TRUE(members.try_join(SlotId{core}));
  EXPECT_LT(members.count(), many / 4);
  EXPECT_FALSE(members.leave_as_leader(Duration(1)));
  for (std::uint32_t core = 1; core < many; ++core)
    EXPECT_EQ(members.leave(SlotId{core}, Duration(1)), core == many - 1);
  EXPECT_EQ(members.busy_time(), Duration(many));
  EXPECT_FALSE(members.try_join(SlotId{5}));
}

TEST(ManyCores, SleepersWakeEachOtherInAFewRounds) {
  CoreSlots slots(many);
  CoreSlots::Sleepers latest;
  ASSERT_TRUE(slots.call_sleepers(SlotId{9}, many - 1, &latest));
  EXPECT_LT(latest.size(), 8U);
  std::set woken(latest.begin(), latest.end());
  for (int round = 0; round < 3; ++round) {
    for (std::size_t awake = woken.size(); awake != 0; --awake) {
      latest = slots.take_yet_to_wake();
      woken.insert(latest.begin(), latest.end());
    }
  }
  EXPECT_EQ(woken.size(), many - 1);
  EXPECT_FALSE(woken.contains(&slots.sleep_wakeup(SlotId{9})));
}

TEST(ManyCores, ANoticeIsForTheSlotsFromTheLeadersOn) {
  NoticeBoard board(many);
  NoticeBoard::Reader near(board, SlotId{3}), far(board, SlotId{4});
  Team team(many);
  team.leader = SlotId{100};
  board.post(team, 32);
  EXPECT_EQ(near.next(), &team);
  EXPECT_EQ(near.next(), nullptr);
  EXPECT_EQ(far.next(), nullptr);
}

TEST(ManyCores, AWorkerThatIsAwayKeepsItsSlotAndHearsOfCallsOnItsReturn) {
  CoreSlots slots(2);
  const SlotId slot{1};
  CoreSlots::Sleepers sleepers;
  slots.call({1, 1}, 1, SlotId{0}, &sleepers);
  slots.set_activity(slot, CoreSlots::Activity::idle);
  const std::uint32_t seen = slots.spin_wakeup(slot);
  ASSERT_TRUE(slots.go_away(slot, seen));
  EXPECT_FALSE(slots.call({1, 1}, 1, SlotId{0}, nullptr));
  EXPECT_FALSE(slots.take_over(slot));
  slots.come_back(slot);
  EXPECT_FALSE(slots.go_away(slot, seen));
  EXPECT_TRUE(slots.call({1, 1}, 1, SlotId{0}, nullptr));
  EXPECT_TRUE(slots.take_over(slot));
}

}  // namespace
}  // namespace heddle::cpu
