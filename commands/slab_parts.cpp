#include "commands/slab_parts.h"

#include "support/arithmetic.h"

namespace heddle::commands {
namespace {

using compiler::Groups;
using compiler::LaunchHeader;

Range items_along(std::size_t d, const LaunchHeader& launch, const Groups& groups) {
  const bool is_to_the_end = groups.end[d] == launch.group_count[d];
  return {groups.first[d] * launch.local_size[d],
          is_to_the_end ? launch.global_size[d] : groups.end[d] * launch.local_size[d]};
}

}  // namespace

double count_items(const LaunchHeader& launch, const Groups& groups) {
  double items = 1;
  for (std::size_t d = 0; d < groups.end.size(); ++d)
    items *= static_cast<double>(items_along(d, launch, groups).size());
  return items;
}

SlabParts::SlabParts(const LaunchHeader& launch, const compiler::CpuCode& code, const Groups& groups) {
  std::size_t cut = groups.end.size() - 1;
  while (cut > 0 && groups.end[cut] - groups.first[cut] == launch.group_count[cut]) --cut;
  const std::size_t row = code.row_dimension.value_or(0);
  compiler::Extent part_size = launch.local_size;
  if (code.row_dimension) {
    part_size = {1, 1, 1};
    part_size[row] = code.entry.part_items;
  }
  bool is_outside = false;
  for (const std::size_t d : std::array<std::size_t, 3>{row, row == 0 ? 1U : 0U, row == 2 ? 1U : 2U}) {
    if (d == cut) {
      const Range items = items_along(d, launch, groups);
      start_ = items.begin / part_size[d] * period_;
      length_ = divide_up(items.size(), part_size[d]) * period_;
    }
    (is_outside ? runs_ : period_) *= divide_up(launch.global_size[d], part_size[d]);
    is_outside |= d == cut;
  }
}

}  // namespace heddle::commands
