#include "icd/core/event.h"

#include "platform/hardware.h"

namespace heddle::icd {

using runtime::State;

Event::Event(Queue& queue, cl_command_type type, Ref<runtime::Task> task, Ref<runtime::Task> first)
    : ContextObject(queue.context()),
      queue_(&queue),
      type_(type),
      task_(std::move(task)),
      first_(std::move(first)),
      is_profiled_((queue.flags() & CL_QUEUE_PROFILING_ENABLE) != 0) {}

Event::Event(Context& context)
    : ContextObject(context), type_(CL_COMMAND_USER), task_(runtime::Task::make_user_event()) {}

cl_int Event::status_for(State state) const {
  switch (state) {
    case State::queued: return CL_QUEUED;
    case State::submitted: return CL_SUBMITTED;
    case State::running: return CL_RUNNING;
    case State::complete: return CL_COMPLETE;
    case State::failed: break;
  }
  if (!queue_) return user_status_.load();
  queue_->go_on_after(task_->failure());
  return error_code(*task_);
}

std::string Event::worker_name() const {
  const bool had_work = type_ != CL_COMMAND_USER && type_ != CL_COMMAND_MARKER && type_ != CL_COMMAND_BARRIER &&
                        type_ != CL_COMMAND_COMMAND_BUFFER_KHR;
  return had_work && task_->state() == State::complete ? platform::worker_name((first_ ? first_ : task_)->ran_on())
                                                       : "";
}

runtime::Times Event::times() const {
  require(is_profiled_, CL_PROFILING_INFO_NOT_AVAILABLE, "the event is not from a queue with profiling enabled");
  require(task_->state() == State::complete, CL_PROFILING_INFO_NOT_AVAILABLE, "the command is not complete");
  runtime::Times times = (first_ ? first_ : task_)->times();
  times.ended = task_->times().ended;
  return times;
}

void Event::on_status(cl_int status, std::function<void(cl_int)> callback) {
  const State awaited = status == CL_SUBMITTED ? State::submitted
                        : status == CL_RUNNING ? State::running
                                               : State::complete;
  const Ref<Event> self(this);  // The callback may run at once, and release the event.
  platform::runtime().notify(*task_, awaited, [self, status, callback = std::move(callback)](State reached) {
    callback(reached == State::failed ? self->status_for(reached) : status);
  });
}

void Event::set_status(cl_int status) {
  require(!queue_, CL_INVALID_EVENT, "the event is not a user event");
  require(status <= CL_COMPLETE, CL_INVALID_VALUE, "status {} is neither CL_COMPLETE nor negative", status);
  cl_int unset = CL_SUBMITTED;
  require(user_status_.compare_exchange_strong(unset, status), CL_INVALID_OPERATION, "the status has been set already");
  const Ref<Event> self(this);  // Its callbacks and waiters may release it.
  platform::runtime().complete(*task_, status == CL_COMPLETE ? nullptr : runtime::cancellation());
}

}  // namespace heddle::icd
