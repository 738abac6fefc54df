// Holds Clang to a budget by watching what it allocates: it has no other way to be stopped between two tokens.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <cstddef>

#include "compiler/frontend/budget.h"

namespace heddle::compiler {

// While one lives, an allocation by this library on its thread throws Error if the budget is spent. Whatever was being
// changed is then in no state to be used or destroyed.
class AllocationMeter {
 public:
  // How a block is given back.
  enum class Kind { malloc, object, array, aligned };

  explicit AllocationMeter(const Budget& budget);
  ~AllocationMeter();
  AllocationMeter(const AllocationMeter&) = delete;
  AllocationMeter& operator=(const AllocationMeter&) = delete;

  // The calling thread's, or null.
  static AllocationMeter* current();

  void before_allocating(std::size_t bytes);
  void allocated(void* block, std::size_t bytes, Kind kind, std::size_t alignment);
  void freed(void* block);

  // From here on it only keeps track.
  void stop() { is_checking_ = false; }
  // Frees the large blocks that are still allocated. For when their owners have been abandoned after an exception.
  void free_abandoned_blocks();

 private:
  struct Block {
    std::size_t bytes : 46;
    Kind kind : 3;
    std::size_t alignment : 15;
  };

  const Budget& budget_;
  llvm::DenseMap<void*, Block> blocks_;
  std::size_t bytes_ = 0;
  bool is_checking_ = true;
  bool is_paused_ = false;  // While it allocates or frees for itself.
};

}  // namespace heddle::compiler
