// An index of boxes, which may overlap. It never cuts one by another, so its size is that of the number of boxes.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstdint>
#include <memory>
#include <utility>

#include "support/recycled.h"
#include "tasks/box.h"

namespace heddle::tasks {

// Of some boxes. A box overlaps none of them unless it overlaps the hull, and all of them if it overlaps the core.
// It contains none of them unless it contains the core.
struct Bounds {
  Box hull;  // From the least begin to the greatest end.
  Box core;  // From the greatest begin to the least end, which may lie before it.

  bool operator==(const Bounds&) const = default;
};

// A binary radix tree on the interleaved bits of each box's first and last elements. So like boxes lie together, and
// it needs no balancing. Boxes are not empty. A leaf stays where it is until it is erased.
template <class Value>
class BoxTree {
  // Orders the bits of a box: by their place in a coordinate, and then by the coordinate.
  struct Bit {
    std::uint64_t mask = 0;
    unsigned coordinate = 0;

    auto operator<=>(const Bit&) const = default;
  };

 public:
  // A leaf, or a branch with two children. Branches come and go with Value{}, for what a user knows of a whole subtree.
  class Node : public Recycled {  // NOLINT(bugprone-exception-escape): it is never moved.
   public:
    const Bounds& bounds() const { return bounds_; }
    const Box& box() const { return bounds_.hull; }  // Of a leaf.
    bool is_leaf() const { return !children_[0]; }
    Node& left() const { return *children_[0]; }
    Node& right() const { return *children_[1]; }
    Node* parent() const { return parent_; }
    Node& sibling() const { return *parent_->children_[parent_->children_[0].get() == this]; }

   private:
    friend class BoxTree;
    explicit Node(const Bounds& bounds) : bounds_(bounds) {}

    Node* parent_ = nullptr;
    std::array<std::unique_ptr<Node>, 2> children_;
    Bit bit_;  // The highest in which its leaves differ.
    Bounds bounds_;

   public:
    Value value{};
  };

  bool empty() const { return !root_; }

  // The box's leaf, which is made if there is none.
  Node& leaf(const Box& box) {
    assert(std::ranges::none_of(box, &Range::empty));
    if (!root_) root_.reset(new Node({box, box}));
    Node* nearest = root_.get();
    while (!nearest->is_leaf()) nearest = nearest->children_[has(box, nearest->bit_)].get();
    return nearest->box() == box ? *nearest : insert(box, *nearest);
  }

  void erase(Node& leaf) {
    assert(leaf.is_leaf());
    Node* branch = leaf.parent_;
    if (!branch) return root_.reset();
    Node* above = branch->parent_;
    replace(owner(*branch), std::move(owner(leaf.sibling())));
    refit(above);
  }

  // Calls is_dead(Node&) for every leaf, and keep(Node&) for each branch that remains.
  template <class IsDead, class Keep>
  void erase_if(IsDead is_dead, Keep keep) {
    if (root_) erase_under(root_, is_dead, keep);
  }

  // The first leaf for which `matches(const Bounds&)` and `accepts(Node&)`, or null. `matches` must hold for a branch
  // if it does for a leaf under it.
  template <class Matches, class Accepts>
  Node* find(Matches matches, Accepts accepts) const {
    return root_ ? find_under(*root_, matches, accepts) : nullptr;
  }
  template <class Matches>
  Node* find(Matches matches) const {
    return find(matches, [](const Node&) { return true; });
  }
  // Calls visit(Node&) for each leaf that matches.
  template <class Matches, class Visit>
  void for_each(Matches matches, Visit visit) const {
    find(matches, [&](Node& leaf) { return visit(leaf), false; });
  }

 private:
  using Owner = std::unique_ptr<Node>;

  static std::uint64_t coordinate(const Box& box, unsigned index) {
    return index % 2 == 0 ? box[index / 2].begin : box[index / 2].end - 1;
  }
  static bool has(const Box& box, Bit bit) { return (coordinate(box, bit.coordinate) & bit.mask) != 0; }

  static Bit highest_difference(const Box& a, const Box& b) {
    Bit highest;
    for (unsigned index = 0; index < 2 * a.size(); ++index)
      highest = std::max(highest, Bit{std::bit_floor(coordinate(a, index) ^ coordinate(b, index)), index});
    return highest;
  }

  static Bounds unite(const Bounds& a, const Bounds& b) {
    Bounds both;
    for (std::size_t axis = 0; axis < both.hull.size(); ++axis) {
      both.hull[axis] = {std::min(a.hull[axis].begin, b.hull[axis].begin),
                         std::max(a.hull[axis].end, b.hull[axis].end)};
      both.core[axis] = {std::max(a.core[axis].begin, b.core[axis].begin),
                         std::min(a.core[axis].end, b.core[axis].end)};
    }
    return both;
  }

  static void refit(Node* branch) {
    for (; branch; branch = branch->parent_) {
      const Bounds bounds = unite(branch->left().bounds_, branch->right().bounds_);
      if (bounds == branch->bounds_) return;
      branch->bounds_ = bounds;
    }
  }

  static void replace(Owner& branch, Owner child) {
    if (child) child->parent_ = branch->parent_;
    branch = std::move(child);
  }

  Owner& owner(const Node& node) {
    return node.parent_ ? node.parent_->children_[node.parent_->children_[1].get() == &node] : root_;
  }

  Node& insert(const Box& box, Node& nearest) {
    const Bit bit = highest_difference(box, nearest.box());
    Node* sibling = &nearest;
    while (sibling->parent_ && sibling->parent_->bit_ < bit) sibling = sibling->parent_;

    Owner leaf(new Node({box, box}));
    Owner branch(new Node(unite(leaf->bounds_, sibling->bounds_)));
    Node& made = *leaf;
    Owner& place = owner(*sibling);
    branch->bit_ = bit;
    branch->parent_ = sibling->parent_;
    leaf->parent_ = sibling->parent_ = branch.get();
    branch->children_[has(box, bit)] = std::move(leaf);
    branch->children_[!has(box, bit)] = std::move(place);
    place = std::move(branch);
    refit(place->parent_);
    return made;
  }

  template <class IsDead, class Keep>
  static void erase_under(Owner& node, IsDead& is_dead, Keep& keep) {
    if (node->is_leaf()) {
      if (is_dead(*node)) node.reset();
      return;
    }
    auto& [left, right] = node->children_;
    erase_under(left, is_dead, keep);
    erase_under(right, is_dead, keep);
    if (!left || !right) return replace(node, std::move(left ? left : right));
    node->bounds_ = unite(left->bounds_, right->bounds_);
    keep(*node);
  }

  template <class Matches, class Accepts>
  static Node* find_under(Node& node, Matches& matches, Accepts& accepts) {
    if (!matches(node.bounds_)) return nullptr;
    if (node.is_leaf()) return accepts(node) ? &node : nullptr;
    Node* found = find_under(node.left(), matches, accepts);
    return found ? found : find_under(node.right(), matches, accepts);
  }

  Owner root_;
};

// For BoxTree::find.
inline auto overlapping(const Box& box) {
  return [&box](const Bounds& bounds) { return overlap(bounds.hull, box); };
}

}  // namespace heddle::tasks
