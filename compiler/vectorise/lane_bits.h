// Ids that are cut into fields, as in `id / 8` and `id % 8`, when the pack starts at a multiple of its width.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::compiler {

// The lane is then the id's lowest bits. A field that has none of them becomes uniform, and one that has all of them
// gets an exact stride. `aligned` are the parameters that are such multiples. The function is canonical. Returns how
// many instructions it has replaced.
unsigned separate_lane_bits(llvm::Function& function, llvm::ArrayRef<const llvm::Value*> aligned, unsigned lanes);

}  // namespace heddle::compiler
