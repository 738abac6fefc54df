// Splits a work-item's code at its barriers into regions, which a group runs one after another, each for all its items.
#pragma once

#include <llvm/IR/Function.h>

#include <vector>

#include "compiler/cpu/frame.h"

namespace heddle::compiler {

// A region that reaches a barrier stores the number of the region after it at the start of what the group carries.
// Region 0 starts the kernel, so that number stands for its end.
struct Region {
  llvm::Function* function = nullptr;  // With a work-item's parameters, and canonical.
  std::vector<unsigned> successors;
};

struct Regions {
  std::vector<Region> regions;
  std::uint64_t carried_bytes = 0;  // By the group as a whole.
};

// Takes a work-item with no variables in memory, and erases it.
Regions split_into_regions(llvm::Function& work_item, unsigned lanes, Frame& frame);

}  // namespace heddle::compiler
