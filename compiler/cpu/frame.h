// The memory that a pack of work-items has to itself, outside the thread's stack.
#pragma once

#include <llvm/Support/Alignment.h>

#include <algorithm>
#include <cstdint>

namespace heddle::compiler {

class Frame {
 public:
  // Gives the offset.
  std::uint64_t reserve(std::uint64_t bytes, llvm::Align alignment) {
    alignment_ = std::max(alignment_, alignment);
    const std::uint64_t offset = llvm::alignTo(end_, alignment);
    end_ = offset + bytes;
    return offset;
  }

  std::uint64_t bytes() const { return llvm::alignTo(end_, alignment_); }
  llvm::Align alignment() const { return alignment_; }

 private:
  std::uint64_t end_ = 0;
  llvm::Align alignment_;
};

}  // namespace heddle::compiler
