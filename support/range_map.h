// Values attached to disjoint ranges of bytes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <utility>

#include "support/range.h"
#include "support/recycled.h"

namespace heddle {

// Bytes that have been given no value have Value{}. The ranges passed in are not empty.
template <class Value>
class RangeMap {
 public:
  std::size_t segment_count() const { return segments_.size(); }

  // Calls visit(Range, const Value&) in ascending order for the pieces of `range` that have been given a value.
  template <class Visit>
  void for_each(Range range, Visit visit) const {
    for (auto at = segments_.upper_bound(range.begin); at != segments_.end() && at->second.begin < range.end; ++at)
      visit(Range{std::max(range.begin, at->second.begin), std::min(range.end, at->first)}, at->second.value);
  }

  // Calls visit(Range, Value&) for the whole of each segment that overlaps `range`.
  template <class Visit>
  void for_each_segment(Range range, Visit visit) {
    for (auto at = segments_.upper_bound(range.begin); at != segments_.end() && at->second.begin < range.end; ++at)
      visit(Range{at->second.begin, at->first}, at->second.value);
  }

  // Calls change(Value&) for pieces that cover `range` exactly, and joins those that end up equal.
  template <class Change>
  void update(Range range, Change change) {
    auto at = segments_.upper_bound(range.begin);
    auto previous = segments_.end();
    for (std::uint64_t next = range.begin; next < range.end; next = at->first, previous = at++) {
      at = isolate(at, {next, range.end});
      change(at->second.value);
      if (previous != segments_.end()) join(previous, at);
    }
  }

  // Joins the segments at each end of `range` with their neighbours outside it, where they are equal.
  void join_ends(Range range) {
    for (const std::uint64_t boundary : {range.begin, range.end}) {
      const auto left = segments_.find(boundary);
      if (left != segments_.end() && std::next(left) != segments_.end()) join(left, std::next(left));
    }
  }

  // `is_dead` may change the value.
  template <class Predicate>
  void erase_if(Predicate is_dead) {
    for (auto at = segments_.begin(); at != segments_.end();)
      at = is_dead(at->second.value) ? segments_.erase(at) : std::next(at);
  }

 private:
  struct Segment {  // NOLINT(bugprone-exception-escape): a Value with no move of its own is copied.
    std::uint64_t begin;
    Value value;
  };
  // By their ends.
  using Segments = std::map<std::uint64_t, Segment, std::less<>, Recycler<std::pair<const std::uint64_t, Segment>>>;
  using Iterator = typename Segments::iterator;

  // Makes a segment that starts where `range` does and ends within it. `at` is the first to end after that start.
  Iterator isolate(Iterator at, Range range) {
    if (at == segments_.end() || at->second.begin > range.begin) {
      const std::uint64_t end = at == segments_.end() ? range.end : std::min(range.end, at->second.begin);
      return segments_.emplace_hint(at, end, Segment{range.begin, Value{}});
    }
    if (at->second.begin < range.begin) split_off_front(at, range.begin);
    return at->first > range.end ? split_off_front(at, range.end) : at;
  }

  Iterator split_off_front(Iterator at, std::uint64_t boundary) {
    const auto front = segments_.emplace_hint(at, boundary, at->second);
    at->second.begin = boundary;
    return front;
  }

  void join(Iterator left, Iterator right) {
    if (left->first != right->second.begin || !(left->second.value == right->second.value)) return;
    right->second.begin = left->second.begin;
    segments_.erase(left);
  }

  Segments segments_;
};

}  // namespace heddle
