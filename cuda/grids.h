// Cuts a launch into the grids that CUDA can run.
#pragma once

#include "compiler/launch_block.h"
#include "support/small_vector.h"

namespace heddle::cuda {

struct Grid {
  compiler::Extent first_group;
  compiler::Extent groups;
  compiler::Extent group_size;
  friend bool operator==(const Grid&, const Grid&) = default;
};

// A grid's blocks are all one size, so a dimension's smaller last group gets a grid of its own, and so does each run
// of `max_groups`. The first grid has the largest blocks.
SmallVector<Grid, 1> cut_into_grids(const compiler::LaunchHeader& launch, const compiler::Extent& max_groups);

}  // namespace heddle::cuda
