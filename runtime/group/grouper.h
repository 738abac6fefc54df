// Makes one piece of work out of several dependent ones. Tiling is one such: see commands/tiling/.
#pragma once

#include <optional>
#include <span>

#include "runtime/work/job.h"

namespace heddle::runtime {

// From any thread.
class Grouper {
 public:
  struct Group {
    WorkPtr work;       // For the host. It has the accesses of all its members.
    std::size_t count;  // Of the first jobs, which it stands for: at least two.
  };

  virtual ~Grouper() = default;

  // Quick, as it is asked at each submission.
  virtual bool may_join(const Work& work) const = 0;

  // Each of the jobs needs only the earlier ones to have run. They outlive the group.
  virtual std::optional<Group> group(std::span<const Job* const> window, std::uint32_t cores) = 0;
};

}  // namespace heddle::runtime
