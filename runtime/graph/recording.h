// A series of works to be submitted many times, whose order among themselves is worked out once.
#pragma once

#include <vector>

#include "runtime/graph/task.h"

namespace heddle::runtime {

// Once it is closed, any threads may replay it at once.
class Recording {
 public:
  struct Step {
    WorkPtr work;
    SmallVector<std::uint32_t, 4> follows;  // The earlier steps that it conflicts with.
    // Those of its accesses that may be the recording's first or last of some bytes. Only they meet other tasks.
    AccessMask outer_accesses = AccessMask::none();
  };

  void add(WorkPtr work);
  void close();

  std::span<const Step> steps() const { return steps_; }
  bool has_fence() const { return has_fence_; }

 private:
  std::vector<Step> steps_;
  bool has_fence_ = false;
};

}  // namespace heddle::runtime
