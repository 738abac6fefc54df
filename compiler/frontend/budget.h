// The processor time and the memory that one compilation may take.
#pragma once

#include <llvm/Support/FileSystem/UniqueID.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <set>

#include "compiler/compiler.h"
#include "compiler/frontend/limits.h"

namespace heddle::compiler {

// The compiling thread adds to it and checks it, while the thread that waits for that one watches the time.
class Budget {
 public:
  Budget();

  void add_for_source(std::size_t bytes);
  // A file counts once, however often it is read and by whatever name.
  void add_for_file(llvm::sys::fs::UniqueID file, std::size_t bytes);
  std::size_t source_bytes() const { return source_bytes_; }
  // Called once Clang has started up, which shows whether an emulator such as Valgrind slows it.
  void add_for_slow_start();

  // These throw Error if it is spent.
  void check_memory(std::size_t bytes_in_use) const;
  void check_time() const {
    if (is_out_of_time_.load(std::memory_order_relaxed)) throw time_error();
  }

  // For the waiting thread, which says how much time the other has used. Returns false if that one is long overdue,
  // and so seems to be in a loop that never checks.
  bool is_worth_waiting(std::chrono::nanoseconds used);
  Error time_error() const;

 private:
  void add_time(std::chrono::nanoseconds time) {
    time_.store(time_.load(std::memory_order_relaxed) + time, std::memory_order_relaxed);
  }

  std::set<llvm::sys::fs::UniqueID> files_;
  std::size_t source_bytes_ = 0;
  const std::size_t available_bytes_;  // Under the process's own limits.
  std::atomic<std::chrono::nanoseconds> time_{base_time};
  std::atomic<bool> is_out_of_time_ = false;
};

}  // namespace heddle::compiler
