#include "runtime/graph/failure.h"

#include "support/log.h"

namespace heddle::runtime {

std::uint64_t Failure::next_serial() {
  static std::atomic<std::uint64_t> made = 0;
  return ++made;
}

FailurePtr failure_from(const std::exception_ptr& error) {
  if (!error) return nullptr;
  auto failure = std::make_shared<Failure>(Failure::Cause::execution, "unknown exception");
  try {
    std::rethrow_exception(error);
  } catch (const ProgramException& thrown) {
    failure->message = thrown.what();
    failure->exception = thrown.nested_ptr();
  } catch (const std::bad_alloc&) {
    failure->cause = Failure::Cause::out_of_memory;
    failure->message = "out of host memory";
  } catch (const std::exception& exception) {
    failure->message = exception.what();
  } catch (...) {  // NOLINT(bugprone-empty-catch): described above.
  }
  warn("a task failed: " + failure->message);
  return failure;
}

FailurePtr cancellation(std::string cause) {
  return std::make_shared<Failure>(Failure::Cause::cancelled, std::move(cause));
}

void UntoldFailures::add(const FailurePtr& failure) {
  if (handling_ == Handling::ignore || (handling_ == Handling::collect && failure->report != 0)) return;
  if (handling_ == Handling::stop) {
    if (stopped_by_ || failure->cause == Failure::Cause::cancelled) return;
    stopped_by_ = failure;
    by_serial_.clear();
  }
  by_serial_.emplace(failure->serial, failure);
  is_empty_.store(false, std::memory_order_release);
}

void UntoldFailures::go_on_after(const Failure& failure) {
  if (stopped_by_.get() == &failure) stopped_by_ = nullptr;
}

void UntoldFailures::take(const Failure& failure) {
  go_on_after(failure);
  by_serial_.erase(failure.serial);
  is_empty_.store(by_serial_.empty(), std::memory_order_relaxed);
}

std::vector<FailurePtr> UntoldFailures::take_all() {
  std::vector<FailurePtr> taken;
  taken.reserve(by_serial_.size());
  for (const auto& [serial, failure] : by_serial_) taken.push_back(failure);
  for (const FailurePtr& failure : taken) take(*failure);
  return taken;
}

}  // namespace heddle::runtime
