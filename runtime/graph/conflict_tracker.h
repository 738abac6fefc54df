// Finds the earlier tasks that a task must follow, from the bytes that each reads and writes.
#pragma once

#include <algorithm>

#include "runtime/graph/users.h"
#include "support/range_map.h"
#include "support/ref.h"

namespace heddle::runtime {

// `User` is reference-counted and has `bool has_executed() const`. Those that have are forgotten lazily, so that costs
// nothing here, and the tracker's size follows the users in flight rather than the data that exists.
template <class User>
class ConflictTracker {
 public:
  // With `keeps_history`, users that have executed are followed too, so that a trace does not depend on timing.
  explicit ConflictTracker(bool keeps_history = false) : kept_(keeps_history ? remembered_readers : 0) {}

  // Records the access, and calls follow(User&), perhaps more than once, for each other user that must come first.
  // Those that these in turn follow may be left out. Time and memory are constant for an access, on average. History
  // ends where the bytes change their `owner`, as when memory is freed and reused.
  template <class Follow>
  void add(User& user, Range range, Role role, Follow follow, std::uint64_t owner = 0) {
    if (range.empty()) return;
    if (may_be_crowded_ || bytes_.segment_count() > crowd) widen_over_crowds(range, role);
    bytes_.update(range, [&](Bytes& bytes) {
      Users<Ref<User>>& users = bytes.users;
      if (kept_ != 0 && std::exchange(bytes.owner, owner) != owner) users.prune(is_gone);
      users.for_each_conflict(role, [&](const Ref<User>& earlier) {
        if (earlier.get() != &user && (kept_ != 0 || !is_gone(earlier))) follow(*earlier);
      });
      if (role == Role::writes)
        users.clear();
      else if (kept_ == 0)
        users.prune(Role::writes, is_gone);
      if (users.of(role).empty() || users.of(role).back().get() != &user) users.add(role, Ref(&user), is_gone, kept_);
      may_be_crowded_ |= users.of(role).size() > crowd;
    });
    if (bytes_.segment_count() >= sweep_at_) sweep();
  }

  // Whether the access has a crowd to follow. Unless it is added, every later one would meet that crowd again.
  bool meets_crowd(Range range, Role role) {
    if (range.empty()) return false;
    Role widened = Role::reads;
    widen_over_crowds(range, widened);
    bool is_crowded = widened == Role::writes;
    bytes_.for_each_segment(range, [&](Range, Bytes& bytes) {
      is_crowded = is_crowded || (role == Role::writes && has_crowd_of_readers(bytes));
    });
    return is_crowded;
  }

  // Calls follow(User&) as `add` does, and records nothing.
  template <class Follow>
  void for_each_conflict(Range range, Role role, Follow follow) const {
    if (range.empty()) return;
    bytes_.for_each(range, [&](Range, const Bytes& bytes) {
      bytes.users.for_each_conflict(role, [&](const Ref<User>& earlier) {
        if (kept_ != 0 || !is_gone(earlier)) follow(*earlier);
      });
    });
  }

  // Forgets what has executed there.
  void prune(Range range) {
    if (!range.empty() && kept_ == 0)
      bytes_.update(range, [](Bytes& bytes) { bytes.users.prune(Role::writes, is_gone); });
  }

  std::size_t segment_count() const { return bytes_.segment_count(); }

 private:
  static constexpr std::size_t min_sweep = 64;
  static constexpr std::size_t crowd = 32;
  // Beyond these, the oldest history is dropped.
  static constexpr std::size_t remembered_readers = 64;
  static constexpr std::size_t remembered_segments = 1 << 16;

  struct Bytes {  // NOLINT(bugprone-exception-escape): a small vector's move allocates nothing.
    Users<Ref<User>> users;
    std::uint64_t owner = 0;

    bool operator==(const Bytes&) const = default;
  };

  static constexpr auto is_gone = [](const Ref<User>& user) { return user->has_executed(); };

  bool has_crowd_of_readers(Bytes& bytes) const {
    const auto& readers = bytes.users.of(Role::reads);
    if (readers.size() <= crowd) return false;
    bytes.users.prune(Role::reads, is_gone, kept_);
    return std::cmp_greater(std::ssize(readers) - std::ranges::count_if(readers, is_gone), crowd);
  }

  // N slices followed by N uses of the whole, or the reverse, would make N * N dependencies. So an access that meets a
  // crowd of segments, or a part of one with a crowd of readers, counts as a write of them all, and later users follow
  // it alone. That orders a few users that could have run at once.
  void widen_over_crowds(Range& range, Role& role) {
    std::size_t live_segments = 0;
    const Range asked = range;
    bytes_.for_each_segment(asked, [&](Range segment, Bytes& bytes) {
      if (!contains(asked, segment) && has_crowd_of_readers(bytes)) {
        range = hull(range, segment);
        role = Role::writes;
      }
      const auto is_live = [&](Role of) { return !bytes.users.of(of).empty() && !is_gone(bytes.users.of(of).back()); };
      if (is_live(Role::writes) || is_live(Role::reads)) ++live_segments;
    });
    if (live_segments > crowd) role = Role::writes;
  }

  void sweep() {
    if (kept_ == 0 || bytes_.segment_count() > remembered_segments)
      bytes_.erase_if([](Bytes& bytes) { return bytes.users.prune(is_gone) == 0; });
    sweep_at_ = std::max(min_sweep + 2 * bytes_.segment_count(), kept_ != 0 ? remembered_segments + 1 : 0);
  }

  const std::size_t kept_;
  RangeMap<Bytes> bytes_;
  std::size_t sweep_at_ = min_sweep;
  bool may_be_crowded_ = false;  // Some segment has had a crowd of readers.
};

}  // namespace heddle::runtime
