#include "tasks/order.h"

#include <algorithm>
#include <utility>

namespace heddle::tasks {
namespace {

// A join costs about as much as a task, and an edge next to nothing.
constexpr std::size_t max_unjoined = 12;
// A commutative writer that overlaps those of more boxes than this follows them, which is one of the orders allowed.
constexpr std::size_t max_exclusions = 64;

constexpr std::array all_roles{Role::writes, Role::reads, Role::commutes};
constexpr unsigned bit_of(Role role) { return 1U << static_cast<unsigned>(role); }

constexpr unsigned conflicts_of(Role role) {
  unsigned roles = 0;
  for (const Role other : all_roles) roles |= conflict(role, other) ? bit_of(other) : 0;
  return roles;
}

}  // namespace

// The search for one new use. The subtrees beside the path from its own leaf to the root hold every other box.
class Order::Search {
 public:
  Search(Entry& own, Role role, Constraints& constraints, Joiner& joiner)
      : own_(own), box_(own.box()), role_(role), constraints_(constraints), joiner_(joiner) {}

  void run() {
    Roles conflicts = conflicts_of(role_);
    follow_leaf(own_, conflicts, role_ == Role::writes);
    if (role_ == Role::commutes && !exclude_commuters()) conflicts = ~0U;
    for (const Entry* node = &own_; node->parent(); node = node->parent())
      if (Entry& beside = node->sibling(); may_conflict(beside, conflicts)) follow_overlapping(beside, conflicts);
  }

 private:
  bool may_conflict(const Entry& node, Roles roles) const {
    return (node.value.roles & roles) != 0 && overlap(node.bounds().hull, box_);
  }

  static void update_roles(Entry& branch) {
    branch.value.roles = branch.left().value.roles | branch.right().value.roles;
  }

  void follow_overlapping(Entry& node, Roles roles) {
    const bool may_overwrite_one = role_ == Role::writes && contains(box_, node.bounds().core);
    if (node.is_leaf()) return follow_leaf(node, roles, may_overwrite_one);
    if (!may_overwrite_one && overlap(node.bounds().core, box_)) {
      for (const Role role : all_roles)
        if (roles & bit_of(role)) follow_all(node, role);
      return;
    }
    for (Entry* child : {&node.left(), &node.right()})
      if (may_conflict(*child, roles)) follow_overlapping(*child, roles);
    update_roles(node);
  }

  // Whatever conflicts with the users of a box that is overwritten conflicts with the new writer, so they are dropped.
  void follow_leaf(Entry& leaf, Roles roles, bool is_overwritten) {
    for (const Role role : all_roles) {
      if (!(leaf.value.roles & roles & bit_of(role))) continue;
      auto& tasks = leaf.value.tasks.of(role);
      if (is_overwritten) {
        for (TaskRef& task : tasks)
          if (!is_gone(task)) constraints_.follows.push_back(std::move(task));
        tasks.clear();
      } else {
        leaf.value.tasks.prune(role, is_gone);
        if (tasks.size() > max_unjoined) tasks = {joiner_.join({tasks.data(), tasks.size()})};
        for (const TaskRef& task : tasks) constraints_.follows.push_back(task);
      }
      if (tasks.empty()) leaf.value.roles &= ~bit_of(role);
    }
  }

  // A subtree is joined only when it is followed for the second time, since many change between any two searches.
  void follow_all(Entry& node, Role role) {
    Users& users = node.value;
    if (!(users.roles & bit_of(role))) return;
    if (node.is_leaf()) return follow_leaf(node, bit_of(role), false);

    // A join passes on one failure. Once that has been reported, it would hide any others.
    if (const std::uint64_t reports = joiner_.reports(); std::exchange(users.reports, reports) != reports)
      users.tasks.clear();
    auto& join = users.tasks.of(role);
    auto& follows = constraints_.follows;
    users.tasks.prune(role, is_gone);
    if (!join.empty()) return follows.push_back(join.front());

    const std::size_t first = follows.size();
    follow_all(node.left(), role);
    follow_all(node.right(), role);
    update_roles(node);
    if ((users.unchanged & bit_of(role)) && follows.size() - first > max_unjoined) {
      join.push_back(joiner_.join({follows.data() + first, follows.size() - first}));
      follows.resize(first);
      follows.push_back(join.front());
    }
    users.unchanged |= bit_of(role);
  }

  // Returns false if those of other boxes are too many.
  bool exclude_commuters() {
    auto& exclusions = constraints_.exclusions;
    if (!own_.value.exclusion) own_.value.exclusion = make_ref<runtime::Exclusion>();
    exclusions.push_back(own_.value.exclusion);
    const std::size_t first = exclusions.size();
    for (const Entry* node = &own_; node->parent(); node = node->parent()) {
      if (exclude_under(node->sibling(), first + max_exclusions)) continue;
      exclusions.resize(first);
      return false;
    }
    return true;
  }

  bool exclude_under(Entry& node, std::size_t limit) {
    if (!may_conflict(node, bit_of(Role::commutes))) return true;
    if (!node.is_leaf()) {
      const bool fits = exclude_under(node.left(), limit) && exclude_under(node.right(), limit);
      update_roles(node);
      return fits;
    }
    auto& tasks = node.value.tasks.of(Role::commutes);
    while (!tasks.empty() && is_gone(tasks.back())) tasks.pop_back();
    if (tasks.empty())
      node.value.roles &= ~bit_of(Role::commutes);
    else
      constraints_.exclusions.push_back(node.value.exclusion);
    return constraints_.exclusions.size() <= limit;
  }

  Entry& own_;
  const Box& box_;
  const Role role_;
  Constraints& constraints_;
  Joiner& joiner_;
};

void Order::constrain(Entry& entry, Role role, Constraints& constraints, Joiner& joiner) {
  Search(entry, role, constraints, joiner).run();
}

void Order::record(Entry& entry, Role role, runtime::Task& task) {
  entry.value.tasks.add(role, Ref(&task), is_gone);
  entry.value.roles |= bit_of(role);
  for (Entry* branch = entry.parent(); branch; branch = branch->parent()) {
    Users& users = branch->value;
    users.roles |= bit_of(role);
    if (!(users.unchanged & bit_of(role))) continue;
    users.unchanged &= ~bit_of(role);
    users.tasks.of(role).clear();
  }
}

bool Order::find_conflicts(const Box& box, Role role, runtime::ChildIndex::Tasks& found) const {
  constexpr std::size_t max_looks = 256;
  std::size_t looks = 0;
  return !boxes_.find(overlapping(box), [&](const Entry& leaf) {
    leaf.value.tasks.for_each_conflict(role, [&](const TaskRef& task) {
      if (++looks <= max_looks) found.push_back(task.get());
    });
    return ++looks > max_looks;
  });
}

std::size_t Order::sweep() {
  std::size_t left = 0;
  const auto is_unused = [&](Entry& leaf) {
    const std::size_t own = leaf.value.tasks.prune(is_gone);
    left += own;
    return own == 0;
  };
  // A join may include the overwritten users of a leaf that has been erased.
  boxes_.erase_if(is_unused, [](Entry& branch) { branch.value.tasks.clear(); });
  return left;
}

}  // namespace heddle::tasks
