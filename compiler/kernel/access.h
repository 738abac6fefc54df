// Infers what a function may do to the memory behind a pointer argument.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Argument.h>

namespace heddle::compiler {

struct Access {
  bool reads = false;
  bool writes = false;
};

// Follows the pointer through calls. It expects variables in registers: a pointer that is stored, or turned into an
// integer, has escaped, and counts as read and written.
class AccessAnalysis {
 public:
  Access through(const llvm::Argument& pointer);

 private:
  llvm::DenseMap<const llvm::Argument*, Access> known_;
};

}  // namespace heddle::compiler
