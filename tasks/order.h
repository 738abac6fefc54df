// Finds the earlier tasks that a task must follow, from the boxes of one root that each uses.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/graph/task.h"
#include "runtime/graph/users.h"
#include "support/small_vector.h"
#include "tasks/box_tree.h"

namespace heddle::tasks {

using TaskRef = Ref<runtime::Task>;
using runtime::Role;

// Whether later tasks can ignore it. A failed task matters until the program has been told of it. Needs the library's
// lock.
inline constexpr auto is_gone = [](const TaskRef& task) {
  const runtime::State state = task->state();
  return state == runtime::State::complete || (state == runtime::State::failed && task->failure().report != 0);
};

// What one task must follow, and must not overlap with.
struct Constraints {
  SmallVector<TaskRef, 8> follows;
  SmallVector<Ref<runtime::Exclusion>, 1> exclusions;
};

class Joiner {
 public:
  // Submits an empty task that follows these.
  virtual TaskRef join(std::span<const TaskRef> tasks) = 0;
  // Rises whenever the program is told of a failure.
  virtual std::uint64_t reports() const = 0;

 protected:
  ~Joiner() = default;
};

// Keeps the tasks that are not gone under the boxes that they use. Where a task must follow all the readers or writers
// of a subtree, it follows one join of them, which later tasks share. So a task has few edges however many it follows.
// Boxes that are scattered at random in two or three dimensions share the fewest joins.
class Order {
  using Roles = unsigned;  // A bit for each.
  static constexpr std::size_t role_count = 3;

  struct Users {  // NOLINT(bugprone-exception-escape): it is never moved.
    // By role. A leaf has the tasks themselves. A branch has nothing, or a join of all that are under it.
    runtime::Users<TaskRef, role_count> tasks;
    Roles roles = (1U << role_count) - 1;  // It has no tasks in any other role.
    Roles unchanged = 0;                   // Of a branch: those that have been followed, and have gained no task since.
    std::uint64_t reports = 0;             // Of a branch: the Joiner's, when its joins were made.
    Ref<runtime::Exclusion> exclusion;     // Of a leaf: each of its commutative writers has this one.
  };

 public:
  using Entry = BoxTree<Users>::Node;  // Valid until the next sweep.

  Entry& entry(const Box& box) { return boxes_.leaf(box); }
  // Adds what a new use of the entry's box needs. The task must then be recorded, once that is known for all its uses.
  static void constrain(Entry& entry, Role role, Constraints& constraints, Joiner& joiner);
  // Later uses that conflict with this one will follow the task.
  static void record(Entry& entry, Role role, runtime::Task& task);

  // Adds what a use of the box would have to follow, gone or not, and changes nothing. Gives up, and returns false,
  // where that is more than a task should have edges from.
  bool find_conflicts(const Box& box, Role role, runtime::ChildIndex::Tasks& found) const;

  // Forgets the tasks that are gone, and returns how many are left.
  std::size_t sweep();

 private:
  class Search;

  BoxTree<Users> boxes_;
};

}  // namespace heddle::tasks
