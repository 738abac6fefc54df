// Where a kernel's local variables lie in its group's local memory.
#pragma once

#include <llvm/IR/Function.h>
#include <llvm/IR/GlobalVariable.h>

#include <cstdint>
#include <vector>

namespace heddle::compiler {

struct LocalLayout {
  struct Place {
    const llvm::GlobalVariable* variable;
    std::uint64_t offset;
  };
  std::vector<Place> places;
  std::uint64_t bytes = 0;
};

// Dropping a variable never makes the layout larger, so an optimised kernel fits the size that was first reported.
LocalLayout lay_out_local_variables(const llvm::Function& kernel);

}  // namespace heddle::compiler
