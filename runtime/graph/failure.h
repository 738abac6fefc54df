// Why a task failed, and the failures of a queue that the program has yet to hear of.
#pragma once

#include <atomic>
#include <exception>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace heddle::runtime {

// A task shares one with all that it passes it on to.
struct Failure {
  enum class Cause {
    cancelled,      // A user event that was failed.
    out_of_memory,  // On the host.
    execution,      // Code generation, a device or the program's own code failed.
  };

  Cause cause;
  std::string message;
  std::exception_ptr exception;  // If the program's own code threw it.

  const std::uint64_t serial = next_serial();
  // The number of the report that gave it to the program, or 0. Guarded by the graph's lock.
  mutable std::uint64_t report = 0;

 private:
  static std::uint64_t next_serial();
};

using FailurePtr = std::shared_ptr<const Failure>;

// Work throws this while it handles an exception from the program's code, which its Failure then keeps.
struct ProgramException : std::runtime_error, std::nested_exception {
  using std::runtime_error::runtime_error;
};

FailurePtr failure_from(const std::exception_ptr& error);  // Null for null.
FailurePtr cancellation(std::string cause = "cancelled by the program");

// Guarded by the graph's lock, but for `empty`.
class UntoldFailures {
 public:
  enum class Handling {
    ignore,
    collect,
    // For a submitter that may never look at a task again. The latest is kept, and the queue passes it on to each new
    // task until it has been taken. The program knows what it has cancelled, so that stops nothing.
    stop,
  };

  explicit UntoldFailures(Handling handling) : handling_(handling) {}

  void add(const FailurePtr& failure);
  bool empty() const { return is_empty_.load(std::memory_order_acquire); }
  const FailurePtr& stopped_by() const { return stopped_by_; }

  // The program may have seen this one, so new tasks run again. It is still there to be taken.
  void go_on_after(const Failure& failure);
  void take(const Failure& failure);
  std::vector<FailurePtr> take_all();  // Oldest first.

 private:
  const Handling handling_;
  std::map<std::uint64_t, FailurePtr> by_serial_;
  FailurePtr stopped_by_;
  std::atomic<bool> is_empty_ = true;
};

}  // namespace heddle::runtime
