#include "runtime/graph/conflict_tracker.h"

#include <gtest/gtest.h>

#include <bitset>
#include <functional>
#include <map>
#include <vector>

namespace heddle::runtime {
namespace {

struct User : RefCounted {
  bool has_executed() const { return ended; }
  bool ended = false;
};

// Returns how many users it must follow.
int add(ConflictTracker<User>& tracker, User& user, Range range, bool writes) {
  int followed = 0;
  tracker.add(user, range, writes ? Role::writes : Role::reads, [&](User&) { ++followed; });
  return followed;
}

TEST(ConflictTracker, ItsSizeFollowsTheUsersInFlightNotTheDataTouched) {
  ConflictTracker<User> tracker;
  for (std::uint64_t buffer = 0; buffer < 10000; ++buffer) {
    const auto user = make_ref<User>();
    add(tracker, *user, {buffer * 100, buffer * 100 + 50}, true);
    user->ended = true;
    ASSERT_LT(tracker.segment_count(), 100);
  }
}

TEST(ConflictTracker, ReadersThatHaveEndedAreLetGo) {
  ConflictTracker<User> tracker;
  const auto first = make_ref<User>();
  add(tracker, *first, {0, 8}, false);
  first->ended = true;
  for (int reader = 0; reader < 10; ++reader) add(tracker, *make_ref<User>(), {0, 8}, false);
  EXPECT_EQ(first->reference_count(), 1);
  EXPECT_EQ(add(tracker, *make_ref<User>(), {0, 8}, true), 10);
}

TEST(ConflictTracker, PiecesJoinAgainOnceTheirWritersHaveEnded) {
  ConflictTracker<User> tracker;
  std::vector<Ref<User>> writers;
  for (std::uint64_t piece = 0; piece < 20; ++piece)
    add(tracker, *writers.emplace_back(make_ref<User>()), {piece, piece + 1}, true);
  EXPECT_EQ(add(tracker, *make_ref<User>(), {0, 20}, false), 20);
  for (const Ref<User>& writer : writers) writer->ended = true;
  EXPECT_EQ(add(tracker, *make_ref<User>(), {0, 20}, false), 0);
  EXPECT_EQ(tracker.segment_count(), 1);
}

TEST(ConflictTracker, WithHistoryItFollowsWhatHasExecutedUntilTheBytesChangeTheirOwner) {
  ConflictTracker<User> tracker(true);
  const auto followed = [&](Role role, std::uint64_t owner) {
    int count = 0;
    const auto user = make_ref<User>();
    tracker.add(*user, {0, 8}, role, [&](User&) { ++count; }, owner);
    user->ended = true;
    return count;
  };
  followed(Role::writes, 1);
  for (int reader = 0; reader < 1000; ++reader) ASSERT_EQ(followed(Role::reads, 1), 1);
  EXPECT_THAT(followed(Role::writes, 1), testing::AllOf(testing::Gt(64), testing::Lt(200)));
  EXPECT_EQ(followed(Role::reads, 1), 1);
  EXPECT_EQ(followed(Role::reads, 2), 0);
}

TEST(ConflictTracker, SlicesAndWholesInAnyMixMakeFewDependenciesAndLoseNone) {
  constexpr std::uint64_t count = 600;
  struct Step {
    Range range;
    bool writes;
  };
  const auto slice = [](std::uint64_t i, bool writes) { return Step{{i % count, i % count + 1}, writes}; };
  const Step whole{{0, count}, false};
  const std::vector<std::function<Step(std::uint64_t)>> patterns{
      [&](std::uint64_t i) { return i < count ? slice(i, true) : whole; },
      [&](std::uint64_t i) { return i < count ? whole : slice(i, true); },
      [&](std::uint64_t i) { return i < count ? whole : slice(i, i % 7 == 6); },
      [&](std::uint64_t i) { return i % 2 == 0 ? slice(i / 2, true) : whole; }};
  for (const auto& step_at : patterns) {
    ConflictTracker<User> tracker;
    std::map<const User*, std::uint64_t> numbers;
    std::vector<Ref<User>> users;
    std::vector<std::bitset<2 * count>> ancestors(2 * count);
    std::uint64_t dependencies = 0;
    for (std::uint64_t i = 0; i < 2 * count; ++i) {
      const Step step = step_at(i);
      numbers[users.emplace_back(make_ref<User>()).get()] = i;
      tracker.add(*users.back(), step.range, step.writes ? Role::writes : Role::reads, [&](User& earlier) {
        ++dependencies;
        (ancestors[i] |= ancestors[numbers.at(&earlier)]).set(numbers.at(&earlier));
      });
      for (std::uint64_t before = 0; before < i; ++before) {
        const Step other = step_at(before);
        const bool overlap = other.range.begin < step.range.end && step.range.begin < other.range.end;
        ASSERT_TRUE(!overlap || !(step.writes || other.writes) || ancestors[i][before]) << before << " and " << i;
      }
    }
    EXPECT_LT(dependencies, count * count / 8);
  }
}

}  // namespace
}  // namespace heddle::runtime
