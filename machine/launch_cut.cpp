#include "machine/launch_cut.h"

#include <array>

#include "support/arithmetic.h"

namespace heddle::machine {

using compiler::Groups;
using compiler::LaunchHeader;

namespace {

Range items_along(std::size_t d, const LaunchHeader& launch, const Groups& groups) {
  const bool is_to_the_end = groups.end[d] == launch.group_count[d];
  return {groups.first[d] * launch.local_size[d],
          is_to_the_end ? launch.global_size[d] : groups.end[d] * launch.local_size[d]};
}

}  // namespace

Groups Cut::groups(const LaunchHeader& launch, Range range) const {
  Groups groups{.end = launch.group_count};
  groups.first[dimension] = range.begin * slab_groups;
  if (range.end < slabs) groups.end[dimension] = range.end * slab_groups;
  return groups;
}

Cut cut_along(std::size_t dimension, const LaunchHeader& launch, const compiler::Extent& cpu_grain) {
  return {dimension, cpu_grain[dimension], divide_up(launch.group_count[dimension], cpu_grain[dimension])};
}

double count_items(const LaunchHeader& launch, const Groups& groups) {
  double items = 1;
  for (std::size_t d = 0; d < groups.end.size(); ++d)
    items *= static_cast<double>(items_along(d, launch, groups).size());
  return items;
}

SlabParts::SlabParts(const LaunchHeader& launch, const compiler::CpuCode& code, const Cut& cut, Range slabs) {
  const std::size_t row = code.row_dimension.value_or(0);
  compiler::Extent part_size = launch.local_size;
  if (code.row_dimension) {
    part_size = {1, 1, 1};
    part_size[row] = code.entry.part_items;
  }
  bool is_outside = false;
  for (const std::size_t d : std::array<std::size_t, 3>{row, row == 0 ? 1U : 0U, row == 2 ? 1U : 2U}) {
    const std::uint64_t parts = divide_up(launch.global_size[d], part_size[d]);
    if (d == cut.dimension) {
      const Range items = items_along(d, launch, cut.groups(launch, slabs));
      start_ = items.begin / part_size[d] * period_;
      length_ = divide_up(items.size(), part_size[d]) * period_;
    }
    (is_outside ? runs_ : period_) *= parts;
    is_outside |= d == cut.dimension;
  }
}

}  // namespace heddle::machine
