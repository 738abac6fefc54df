// Finds the earlier tasks that a task must follow, from the boxes of one root that each uses.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "runtime/links.h"
#include "runtime/small_vector.h"
#include "runtime/task.h"
#include "tasks/box_map.h"

namespace heddle::tasks {

using TaskRef = Ref<runtime::Task>;

// What one task must follow, and must not overlap with.
struct Constraints {
  runtime::SmallVector<TaskRef, 8> follows;  // May include the task itself.
  runtime::SmallVector<Ref<runtime::Exclusion>, 1> exclusions;
  Ref<runtime::Exclusion> fresh;  // Order's own.
};

class Joiner {
 public:
  // Submits an empty task that follows these.
  virtual TaskRef join(std::span<const TaskRef> tasks) = 0;

 protected:
  ~Joiner() = default;
};

// The uses of an element fall into groups, each of which follows the one before: one writer, some readers, or some
// commutative writers. Large groups are joined, so that two groups need few edges between them.
class Order {  // NOLINT(bugprone-exception-escape): moving a Group does not allocate.
 public:
  enum class Role { writes, reads, commutes };

  void add(runtime::Task& task, const Box& box, Role role, Constraints& constraints, Joiner& joiner);
  // Whatever must follow the latest use of the box must follow `task` too.
  void add_beside(runtime::Task& task, const Box& box);

  // Forgets the tasks that no longer matter. Adding does so too, now and then.
  void sweep();

 private:
  static constexpr std::size_t min_sweep = 4096;

  using Group = runtime::SmallVector<TaskRef, 1>;

  struct Cell {
    Cell() = default;
    Cell(const Cell&) = default;
    Cell& operator=(const Cell&) = default;

    Role role = Role::writes;
    Group current;
    Group previous;  // For those that join the current group.
    Ref<runtime::Exclusion> exclusion;

    void add(runtime::Task& task, Role new_role, Constraints& constraints, Joiner& joiner);
    bool operator==(const Cell&) const = default;
  };

  // Further readers of a box that has many cells, kept out of them until something else needs to see them there.
  struct WideRead {  // NOLINT(bugprone-exception-escape): likewise.
    Box box;
    TaskRef before;  // May be null.
    Group readers;
  };

  void close_wide_read();

  BoxMap<Cell> cells_;
  std::optional<WideRead> wide_read_;
  std::size_t visits_until_sweep_ = min_sweep;
};

}  // namespace heddle::tasks
