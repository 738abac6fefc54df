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

  // Frames lie one after another. If they had a round size, the same place in each would fall in a few sets of the
  // cache.
  std::uint64_t bytes() const {
    constexpr std::uint64_t line_bytes = 64;
    const std::uint64_t bytes = llvm::alignTo(end_, alignment_);
    return bytes != 0 && bytes % (4 * line_bytes) == 0 ? llvm::alignTo(bytes + line_bytes, alignment_) : bytes;
  }
  llvm::Align alignment() const { return alignment_; }

 private:
  std::uint64_t end_ = 0;
  llvm::Align alignment_;
};

}  // namespace heddle::compiler
