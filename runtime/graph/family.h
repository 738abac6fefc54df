// What the graph keeps for a recursive task that has expanded: it submits children in its own place in the order.
#pragma once

#include <memory>
#include <vector>

#include "runtime/work/work.h"

namespace heddle::runtime {

class Task;

// The children of one task, by the data that they use. Its front end makes it, and the graph asks it under its lock.
class ChildIndex {
 public:
  using Tasks = SmallVector<Task*, 16>;

  virtual ~ChildIndex() = default;

  // Adds the children that later work must follow. Returns false if they are so many that it had better follow their
  // parent, and may then have added some.
  virtual bool find_conflicts(const Work& later, Tasks& found) const = 0;
};

struct Family {
  std::unique_ptr<const ChildIndex> index;  // Without one, whatever follows the parent follows all its children.
  std::vector<Task*> held_back;             // Children that are not ready until it is complete.
  bool is_complete = false;                 // No more children will come.
};

}  // namespace heddle::runtime
