// Makes one piece of work out of several dependent ones. Tiling is one such: see commands/tiling/.
#pragma once

#include <span>

#include "runtime/work/job.h"

namespace heddle::runtime {

// From any thread.
class Grouper {
 public:
  using Jobs = std::span<const Job* const>;

  struct Group {
    WorkPtr work;           // For the host, with the accesses of all its members. Null if each is to run alone.
    std::size_t count = 1;  // Of the first jobs, which it stands for: at least two if there is work.
  };

  virtual ~Grouper() = default;

  // Quick, as it is asked at each submission.
  virtual bool may_join(const Work& work) const = 0;

  // Each of the jobs needs only the earlier ones to have run. They outlive the group.
  virtual Group group(Jobs window, std::uint32_t cores) = 0;

  // The share of their time on the host that grouping them is likely to save, soon if not at once.
  virtual double likely_saving(Jobs window, std::uint32_t cores) const = 0;
};

}  // namespace heddle::runtime
