#include "cuda/grids.h"

#include <algorithm>

namespace heddle::cuda {

std::vector<Grid> cut_into_grids(const compiler::LaunchHeader& launch, const compiler::Extent& max_groups) {
  std::vector<Grid> grids(1);
  for (std::size_t axis = 0; axis < max_groups.size(); ++axis) {
    const std::uint64_t size = launch.local_size[axis];
    const std::uint64_t whole_groups = std::min(launch.global_size[axis] / size, launch.end_group[axis]);
    const std::uint64_t rest = launch.global_size[axis] % size;
    std::vector<Grid> cut;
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
