#include "cuda/grids.h"

#include <algorithm>

namespace heddle::cuda {

SmallVector<Grid, 1> cut_into_grids(const compiler::LaunchHeader& launch, const compiler::Extent& max_groups) {
  Grid whole{launch.first_group, {}, launch.local_size};
  bool is_one = true;
  for (std::size_t axis = 0; axis < max_groups.size(); ++axis) {
    whole.groups[axis] = launch.end_group[axis] - launch.first_group[axis];
    is_one &= whole.groups[axis] != 0 && whole.groups[axis] <= max_groups[axis] &&
              launch.end_group[axis] <= launch.global_size[axis] / launch.local_size[axis];
  }
  SmallVector<Grid, 1> grids{whole};
  if (is_one) return grids;
  for (std::size_t axis = 0; axis < max_groups.size(); ++axis) {
    const std::uint64_t size = launch.local_size[axis];
    const std::uint64_t whole_groups = std::min(launch.global_size[axis] / size, launch.end_group[axis]);
    const std::uint64_t rest = launch.global_size[axis] % size;
    SmallVector<Grid, 1> cut;
    const auto add_run = [&](std::uint64_t first, std::uint64_t count, std::uint64_t group_size) {
      for (Grid grid : grids) {
        grid.first_group[axis] = first;
        grid.groups[axis] = count;
        grid.group_size[axis] = group_size;
        cut.push_back(grid);
      }
    };
    for (std::uint64_t first = launch.first_group[axis]; first < whole_groups; first += max_groups[axis])
      add_run(first, std::min(max_groups[axis], whole_groups - first), size);
    if (rest != 0 && whole_groups < launch.end_group[axis]) add_run(whole_groups, 1, rest);
    grids = std::move(cut);
  }
  return grids;
}

}  // namespace heddle::cuda
