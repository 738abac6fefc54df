// A command-queue. The runtime's Sequence keeps its order.
#pragma once

#include <atomic>
#include <vector>

#include "icd/core/context.h"
#include "runtime/sequence.h"

namespace heddle::icd {

// The status of a command that ended so.
inline cl_int error_code(const runtime::Failure& failure) {
  using Cause = runtime::Failure::Cause;
  if (failure.cause == Cause::out_of_memory) return CL_OUT_OF_HOST_MEMORY;
  return failure.cause == Cause::execution ? CL_OUT_OF_RESOURCES : CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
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
        sequence_(machine::make_sequence(device.description().workers, options_for(flags))) {
    sequence_->on_failure([report = context.reporter()](const runtime::Failure& failure) {
      report(fmt::format("{}: a command failed: {}", error_name(error_code(failure)), failure.message));
    });
  }

  Device& device() const { return *device_; }
  runtime::Sequence& sequence() const { return *sequence_; }
  const std::vector<cl_queue_properties>& properties() const { return properties_; }

  cl_command_queue_properties flags() const { return flags_.load(std::memory_order_relaxed); }
  // For a call that has waited: refuses it if a command has failed and the program has yet to be told. Most programs
  // ask for no events, and would otherwise go on with stale data.
  void require_no_failure() const {
    if (const auto failure = sequence_->take_failure())
      refuse(error_code(*failure), "an earlier command failed: {}", failure->message);
  }

  // Waits for the commands so far.
  void set_flags(cl_command_queue_properties flags) {
    sequence_->set_options(options_for(flags));
    flags_.store(flags, std::memory_order_relaxed);
  }

 private:
  runtime::SequenceOptions options_for(cl_command_queue_properties flags) const {
    return {.ordered = (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
            .timed = (flags & CL_QUEUE_PROFILING_ENABLE) != 0,
            .priority = priority_,
            .insists_on_failures = true};
  }

  Ref<Device> device_;
  std::atomic<cl_command_queue_properties> flags_;
  int priority_;
  std::vector<cl_queue_properties> properties_;
  Ref<runtime::Sequence> sequence_;
};

}  // namespace heddle::icd
