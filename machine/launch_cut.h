// Cuts a launch's work-groups into slabs along one dimension.
#pragma once

#include <algorithm>
#include <cstdint>

#include "compiler/compiler.h"
#include "support/range.h"

namespace heddle::machine {

struct Cut {
  std::size_t dimension = 0;
  std::uint64_t slab_groups = 1;  // The last slab may have fewer.
  std::uint64_t slabs = 1;

  compiler::Groups groups(const compiler::LaunchHeader& launch, Range range) const;
};

// The finest cut whose slabs are whole parts of any CPU code for the launch.
Cut cut_along(std::size_t dimension, const compiler::LaunchHeader& launch, const compiler::Extent& cpu_grain);

double count_items(const compiler::LaunchHeader& launch, const compiler::Groups& groups);

// The parts of a launch's CPU code that make up some slabs, numbered from 0. They are runs at even distances.
class SlabParts {
 public:
  SlabParts(const compiler::LaunchHeader& launch, const compiler::CpuCode& code, const Cut& cut, Range slabs);

  std::uint64_t count() const { return length_ * runs_; }

  // Calls run(first, end) with the launch's own numbers for these of the parts.
  template <class Run>
  void for_each_run(Range parts, Run run) const {
    while (!parts.empty()) {
      const std::uint64_t within = parts.begin % length_;
      const std::uint64_t first = start_ + parts.begin / length_ * period_ + within;
      const std::uint64_t count = std::min(parts.size(), length_ - within);
      run(first, first + count);
      parts.begin += count;
    }
  }

 private:
  std::uint64_t start_ = 0;
  std::uint64_t length_ = 1;
  std::uint64_t period_ = 1;
  std::uint64_t runs_ = 1;
};

}  // namespace heddle::machine
