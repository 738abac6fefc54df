// How a range of a launch's work-groups lies among its work-items, and among the parts of its CPU code.
#pragma once

#include <algorithm>

#include "compiler/compiler.h"
#include "support/range.h"

namespace heddle::commands {

double count_items(const compiler::LaunchHeader& launch, const compiler::Groups& groups);

// The parts that make up some groups, numbered from 0. They are runs at even distances. The groups are all of those in
// two dimensions, and in the third are whole slabs: see Executable::cpu_grain.
class SlabParts {
 public:
  SlabParts(const compiler::LaunchHeader& launch, const compiler::CpuCode& code, const compiler::Groups& groups);

  std::uint64_t count() const { return length_ * runs_; }

  // Calls run(Range) with the launch's own numbers for these of the parts.
  template <class Run>
  void for_each_run(Range parts, Run run) const {
    while (!parts.empty()) {
      const std::uint64_t within = parts.begin % length_;
      const std::uint64_t first = start_ + parts.begin / length_ * period_ + within;
      const std::uint64_t count = std::min(parts.size(), length_ - within);
      run(Range{first, first + count});
      parts.begin += count;
    }
  }

 private:
  std::uint64_t start_ = 0;
  std::uint64_t length_ = 1;
  std::uint64_t period_ = 1;
  std::uint64_t runs_ = 1;
};

}  // namespace heddle::commands
