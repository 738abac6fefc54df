// A command-queue. The runtime's queue keeps its order.
#pragma once

#include <atomic>
#include <vector>

#include "icd/core/context.h"
#include "platform/platform.h"

namespace heddle::icd {

// The status of a command that failed so, itself.
inline cl_int error_code(const runtime::Failure& failure) {
  using Cause = runtime::Failure::Cause;
  if (failure.cause == Cause::out_of_memory) return CL_OUT_OF_HOST_MEMORY;
  return failure.cause == Cause::execution ? CL_OUT_OF_RESOURCES : CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
}

// These two are for a task that has failed.
inline cl_int error_code(const runtime::Task& task) {
  return task.has_inherited_failure() ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : error_code(task.failure());
}

inline std::string why_failed(const runtime::Task& task) {
  return (task.has_inherited_failure() ? "an earlier task failed: " : "") + task.failure().message;
}

class Queue final : public ContextObject<cl_command_queue> {
 public:
  static constexpr cl_command_queue_properties supported_flags =
      CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

  Queue(Context& context, Device& device, cl_command_queue_properties flags,
        std::vector<cl_queue_properties> properties, int priority = 0)
      : ContextObject(context),
        device_(&device),
        flags_(flags),
        priority_(priority),
        properties_(std::move(properties)),
        runtime_(platform::runtime()),
        tasks_(make_ref<runtime::Queue>(device.description().workers, options_for(flags))) {
    tasks_->on_failure = [report = context.reporter()](const runtime::Failure& failure) {
      report(fmt::format("{}: a command failed: {}", error_name(error_code(failure)), failure.message));
    };
  }

  Device& device() const { return *device_; }
  runtime::Runtime& runtime() const { return runtime_; }
  runtime::Queue& tasks() const { return *tasks_; }
  const std::vector<cl_queue_properties>& properties() const { return properties_; }

  cl_command_queue_properties flags() const { return flags_.load(std::memory_order_relaxed); }
  // For a call that has waited: refuses it if a command has failed and the program has yet to be told. Most programs
  // ask for no events, and would otherwise go on with stale data.
  void require_no_failure() const {
    if (tasks_->untold_failures.empty()) return;
    auto locked = runtime_.graph();
    const std::vector<runtime::FailurePtr> failures = tasks_->untold_failures.take_all();
    locked.unlock();
    if (!failures.empty()) refuse(error_code(*failures[0]), "an earlier command failed: {}", failures[0]->message);
  }
  // The program is being told of it.
  void note_told(const runtime::Failure& failure) const {
    const auto locked = runtime_.graph();
    tasks_->untold_failures.take(failure);
  }
  // The program may have seen it, so new commands run again.
  void go_on_after(const runtime::Failure& failure) const {
    const auto locked = runtime_.graph();
    tasks_->untold_failures.go_on_after(failure);
  }

  // Waits for the commands so far.
  void set_flags(cl_command_queue_properties flags) {
    runtime_.set_options(*tasks_, options_for(flags));
    flags_.store(flags, std::memory_order_relaxed);
  }

 private:
  runtime::QueueOptions options_for(cl_command_queue_properties flags) const {
    return {.ordered = (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
            .timed = (flags & CL_QUEUE_PROFILING_ENABLE) != 0,
            .priority = priority_,
            .failures = runtime::UntoldFailures::Handling::stop};
  }

  Ref<Device> device_;
  std::atomic<cl_command_queue_properties> flags_;
  int priority_;
  std::vector<cl_queue_properties> properties_;
  runtime::Runtime& runtime_;
  Ref<runtime::Queue> tasks_;
};

}  // namespace heddle::icd
