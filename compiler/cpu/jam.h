// Unroll-and-jam: one function that runs several work-items of a column, instruction by instruction. What they share
// is computed once, so a matrix product loads each vector of the right-hand matrix once for several rows.
#pragma once

#include <llvm/IR/Function.h>

#include <cstdint>

namespace heddle::compiler {

struct RowStep {  // What a parameter gains from one row to the next; bytes, for a pointer.
  unsigned parameter;
  std::uint64_t step;
};

enum class SharedLoads { few, blocks, scattered };

// Of the loads that differ between lanes, those that are the same in every row. `item` is canonical.
SharedLoads loads_shared_by_rows(llvm::Function& item, llvm::ArrayRef<RowStep> steps);

// Whether it has a chain of floating-point operations that is too long for the processor to overlap with the next.
bool waits_on_latency(llvm::Function& item);

// `item` is canonical and has no barriers. Gives a canonical function with the same parameters, which are those of the
// first row; or null if rows may leave a loop at different times. `may_restart` lets some of a pack's lanes run `item`
// again from its start, after the others have ended: that is wrong if the pack as a whole carries values.
llvm::Function* jam_rows(llvm::Function& item, llvm::ArrayRef<RowStep> steps, unsigned rows, bool may_restart);

}  // namespace heddle::compiler
