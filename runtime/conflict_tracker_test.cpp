#include "runtime/conflict_tracker.h"

#include <gtest/gtest.h>

#include <vector>

namespace heddle::runtime {
namespace {

struct User : RefCounted {
  bool has_ended() const { return ended; }
  bool ended = false;
};

// Returns how many users it must follow.
int add(ConflictTracker<User>& tracker, User& user, Range range, bool writes) {
  int followed = 0;
  tracker.add(user, range, writes, [&](User&) { ++followed; });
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

}  // namespace
}  // namespace heddle::runtime
