// Keeps the compiler usable in a forked child, which has none of the threads that were generating code.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace heddle::compiler {

// While any thread has one, fork() waits, so that a child inherits no lock of ours or of LLVM's and no half-made IR.
// A thread may have several. It must not run the program's code meanwhile.
class ForkDelay {
 public:
  ForkDelay();
  ~ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
};

// Locks a mutex that is held while code is generated. Throws std::bad_alloc if memory is too short to begin that.
class BuildLock {
 public:
  explicit BuildLock(std::mutex& mutex);

 private:
  ForkDelay delay_;
  std::lock_guard<std::mutex> lock_;
};

// It changes in the child at each fork.
enum class ForkGeneration : std::uint32_t { none, first };
ForkGeneration fork_generation();

// The sole right to do some work, which can be handed to a job. A forked child has no jobs, and so finds it free.
class Claim {
 public:
  bool take() {
    ForkGeneration holder = holder_;
    return holder != fork_generation() && holder_.compare_exchange_strong(holder, fork_generation());
  }
  void release() { holder_ = ForkGeneration::none; }
  bool is_taken() const {
    const ForkGeneration holder = holder_;
    return holder != ForkGeneration::none && holder == fork_generation();
  }

 private:
  std::atomic<ForkGeneration> holder_ = ForkGeneration::none;
};

}  // namespace heddle::compiler
