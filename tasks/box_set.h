// A set of elements that only grows, kept as a few boxes that may overlap.
#pragma once

#include <cstddef>
#include <limits>
#include <variant>

#include "tasks/box_tree.h"

namespace heddle::tasks {

// The boxes passed in are not empty.
class BoxSet {
 public:
  void insert(Box box);
  bool has_any_of(const Box& box) const { return boxes_.find(overlapping(box)) != nullptr; }
  // False too if it takes more than `max_boxes` boxes to show it.
  bool has_all_of(const Box& box, std::size_t max_boxes = std::numeric_limits<std::size_t>::max()) const;

 private:
  BoxTree<std::monostate> boxes_;
};

}  // namespace heddle::tasks
