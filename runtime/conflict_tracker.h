// Finds the earlier tasks that a task must follow, from the bytes that each reads and writes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "support/range_map.h"
#include "support/ref.h"

namespace heddle::runtime {

// `User` is reference-counted and has `bool has_ended() const`. Ended users are forgotten lazily, so ending one costs
// nothing here, and the tracker's size follows the users in flight rather than the data that exists.
template <class User>
class ConflictTracker {
 public:
  // Records the access, and calls follow(User&), perhaps more than once, for each other user that has not ended and
  // must come first. Those that these in turn follow may be left out. Time and memory are constant for an access,
  // on average.
  template <class Follow>
  void add(User& user, Range range, bool writes, Follow follow) {
    if (range.empty()) return;
    if (may_be_crowded_ || uses_.segment_count() > crowd) gather_crowds(range, writes);
    const auto follow_if_live = [&](const Ref<User>& earlier) {
      if (earlier && earlier.get() != &user && !earlier->has_ended()) follow(*earlier);
    };
    uses_.update(range, [&](Uses& uses) {
      follow_if_live(uses.writer);
      if (writes) {
        for (const Ref<User>& reader : uses.readers) follow_if_live(reader);
        uses.readers.clear();
        uses.writer = Ref(&user);
      } else {
        uses.add_reader(user);
        may_be_crowded_ |= uses.readers.size() > crowd;
      }
    });
    if (uses_.segment_count() >= sweep_at_) sweep();
  }

  // Calls follow(User&) likewise, and records nothing. Returns false, having called nothing, if there is a crowd to
  // follow: unless the access is added, every later one would meet that crowd again.
  template <class Follow>
  bool follow_if_few(Range range, bool writes, Follow follow) {
    if (range.empty()) return true;
    bool is_crowded = false;
    Range gathered = range;
    gather_crowds(gathered, is_crowded);
    if (is_crowded) return false;
    uses_.update(range, [&](Uses& uses) {
      if (is_gone(uses.writer)) uses.writer = {};
      if (writes || uses.readers.size() <= crowd) std::erase_if(uses.readers, is_gone);
      is_crowded |= writes && uses.readers.size() > crowd;
    });
    if (!is_crowded) for_each_conflict(range, writes, follow);
    if (uses_.segment_count() >= sweep_at_) sweep();
    return !is_crowded;
  }

  // The same, however many there are.
  template <class Follow>
  void for_each_conflict(Range range, bool writes, Follow follow) const {
    if (range.empty()) return;
    uses_.for_each(range, [&](Range, const Uses& uses) {
      if (!is_gone(uses.writer)) follow(*uses.writer);
      for (const Ref<User>& reader : uses.readers)
        if (writes && !is_gone(reader)) follow(*reader);
    });
  }

  std::size_t segment_count() const { return uses_.segment_count(); }

 private:
  static constexpr std::size_t min_sweep = 64;
  static constexpr std::size_t crowd = 32;

  static bool is_gone(const Ref<User>& user) { return !user || user->has_ended(); }

  struct Uses {
    Ref<User> writer;
    std::vector<Ref<User>, Recycler<Ref<User>>> readers;  // Since that write.

    void add_reader(User& user) {
      if (writer && writer->has_ended()) writer = {};
      if (readers.size() == readers.capacity()) {
        readers.erase(std::remove_if(readers.begin(), readers.end(), is_gone), readers.end());
        readers.reserve(2 * readers.size());  // So that the next pass is as far off as this one was long.
      }
      if (readers.empty() || readers.back().get() != &user) readers.emplace_back(&user);
    }
    bool operator==(const Uses&) const = default;
  };

  // N slices followed by N uses of the whole, or the reverse, would make N * N dependencies. So an access that meets a
  // crowd of segments, or a part of one with a crowd of readers, counts as a write of them all, and later users follow
  // it alone. That orders a few users that could have run at once.
  void gather_crowds(Range& range, bool& writes) {
    std::size_t live_segments = 0;
    const Range asked = range;
    uses_.for_each_segment(asked, [&](Range segment, Uses& uses) {
      const bool is_cut = segment.begin < asked.begin || segment.end > asked.end;
      if (is_cut && uses.readers.size() > crowd) std::erase_if(uses.readers, is_gone);
      if (is_cut && uses.readers.size() > crowd) {
        range = {std::min(range.begin, segment.begin), std::max(range.end, segment.end)};
        writes = true;
      }
      if (!is_gone(uses.writer) || (!uses.readers.empty() && !is_gone(uses.readers.back()))) ++live_segments;
    });
    writes |= live_segments > crowd;
  }

  void sweep() {
    uses_.erase_if([](const Uses& uses) { return is_gone(uses.writer) && std::ranges::all_of(uses.readers, is_gone); });
    sweep_at_ = min_sweep + 2 * uses_.segment_count();
  }

  RangeMap<Uses> uses_;
  std::size_t sweep_at_ = min_sweep;
  bool may_be_crowded_ = false;  // Some segment has had a crowd of readers.
};

}  // namespace heddle::runtime
