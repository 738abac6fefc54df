// An event: a task of the runtime, in OpenCL's terms.
#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "icd/core/queue.h"
#include "runtime/graph/task.h"

namespace heddle::icd {

class Event final : public ContextObject<cl_event>, public Recycled {
 public:
  // A command of several tasks starts with `first`.
  Event(Queue& queue, cl_command_type type, Ref<runtime::Task> task, Ref<runtime::Task> first = {});
  // A user event.
  explicit Event(Context& context);

  Queue* queue() const { return queue_.get(); }  // Null for a user event.
  cl_command_type type() const { return type_; }
  runtime::Task& task() const { return *task_; }
  cl_int status() const { return status_for(task_->state()); }
  std::string worker_name() const;

  // Refuses unless the command was profiled and is complete.
  runtime::Times times() const;

  // The event lives until `callback` has been given the status that it reached.
  void on_status(cl_int status, std::function<void(cl_int)> callback);

  // For a user event.
  void set_status(cl_int status);

 private:
  cl_int status_for(runtime::State state) const;

  Ref<Queue> queue_;
  cl_command_type type_;
  Ref<runtime::Task> task_;
  Ref<runtime::Task> first_;
  bool is_profiled_ = false;
  std::atomic<cl_int> user_status_ = CL_SUBMITTED;
};

// A time as programs see it.
inline cl_ulong nanoseconds(Clock::time_point time) {
  return static_cast<cl_ulong>(Duration(time.time_since_epoch()).count());
}

}  // namespace heddle::icd
