#include "tasks/box_set.h"

#include <algorithm>

#include "support/small_vector.h"

namespace heddle::tasks {
namespace {

// A box that lies across more than this many is worth keeping, since it answers for them all next time.
constexpr std::size_t max_boxes_crossed = 32;

// Whether there may be a box that makes a larger box with this one: it touches along one axis, and is equal along the
// others.
bool may_extend(const Bounds& bounds, const Box& box) {
  std::size_t unequal_axes = 0;
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    const auto [begin, end] = box[axis];
    const Range hull = bounds.hull[axis];
    const Range core = bounds.core[axis];
    if (hull.begin > end || hull.end < begin) return false;
    unequal_axes += begin < hull.begin || begin > core.begin || end < core.end || end > hull.end;
  }
  return unequal_axes <= 1;
}

}  // namespace

void BoxSet::insert(Box box) {
  if (boxes_.find([&](const Bounds& bounds) { return contains(bounds.hull, box); })) return;
  if (has_all_of(box, max_boxes_crossed)) return;
  while (auto* neighbour = boxes_.find([&](const Bounds& bounds) { return may_extend(bounds, box); })) {
    for (std::size_t axis = 0; axis < box.size(); ++axis) {
      const Range other = neighbour->box()[axis];
      box[axis] = {std::min(box[axis].begin, other.begin), std::max(box[axis].end, other.end)};
    }
    boxes_.erase(*neighbour);
  }
  SmallVector<BoxTree<std::monostate>::Node*, 8> inside;
  boxes_.for_each([&](const Bounds& bounds) { return overlap(bounds.hull, box) && contains(box, bounds.core); },
                  [&](auto& leaf) { inside.push_back(&leaf); });
  for (auto* leaf : inside) boxes_.erase(*leaf);
  boxes_.leaf(box);
}

bool BoxSet::has_all_of(const Box& box, std::size_t max_boxes) const {
  SmallVector<Box, 8> unchecked{box};
  while (!unchecked.empty()) {
    Box rest = unchecked.back();
    unchecked.pop_back();
    const auto* found = boxes_.find(overlapping(rest));
    if (!found || max_boxes-- == 0) return false;
    for (std::size_t axis = 0; axis < rest.size(); ++axis) {
      const auto [begin, end] = found->box()[axis];
      if (rest[axis].begin < begin) unchecked.emplace_back(rest)[axis].end = begin;
      if (rest[axis].end > end) unchecked.emplace_back(rest)[axis].begin = end;
      rest[axis] = {std::max(rest[axis].begin, begin), std::min(rest[axis].end, end)};
    }
  }
  return true;
}

}  // namespace heddle::tasks
