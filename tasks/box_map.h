// Values attached to disjoint boxes of elements. A box costs the same however many rows it has.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "runtime/range_map.h"

namespace heddle::tasks {

using Box = std::array<runtime::Range, 3>;  // Planes, rows, columns.

inline std::uint64_t volume(const Box& box) { return box[0].size() * box[1].size() * box[2].size(); }

inline bool overlap(const Box& a, const Box& b) {
  for (std::size_t axis = 0; axis < a.size(); ++axis)
    if (std::max(a[axis].begin, b[axis].begin) >= std::min(a[axis].end, b[axis].end)) return false;
  return true;
}

// Elements that have been given no value have Value{}. The boxes passed in are not empty.
template <class Value>
class BoxMap {
 public:
  // Calls visit(const Value&) for the cells of `box` that have been given a value.
  template <class Visit>
  void for_each(const Box& box, Visit visit) const {
    planes_.for_each(box[0], [&](runtime::Range, const Rows& rows) {
      rows.for_each(box[1], [&](runtime::Range, const Columns& columns) {
        columns.for_each(box[2], [&](runtime::Range, const Value& value) { visit(value); });
      });
    });
  }

  // Calls change(Value&) for cells that cover `box` exactly.
  template <class Change>
  void update(const Box& box, Change change) {
    planes_.update(box[0],
                   [&](Rows& rows) { rows.update(box[1], [&](Columns& columns) { columns.update(box[2], change); }); });
  }

  // Also joins the box with its neighbours, where they are equal.
  void set(const Box& box, const Value& value) {
    planes_.update(box[0], [&](Rows& rows) {
      rows.update(box[1], [&](Columns& columns) {
        columns.update(box[2], [&](Value& old) { old = value; });
        columns.join_ends(box[2]);
      });
      rows.join_ends(box[1]);
    });
    planes_.join_ends(box[0]);
  }

  // `is_dead` may change the value.
  template <class Predicate>
  void erase_if(Predicate is_dead) {
    const auto empties = [](auto& map, auto predicate) {
      map.erase_if(predicate);
      return map.segment_count() == 0;
    };
    planes_.erase_if([&](Rows& rows) { return empties(rows, [&](Columns& row) { return empties(row, is_dead); }); });
  }

 private:
  using Columns = runtime::RangeMap<Value>;
  using Rows = runtime::RangeMap<Columns>;

  runtime::RangeMap<Rows> planes_;
};

}  // namespace heddle::tasks
