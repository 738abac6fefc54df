// Events, their callbacks and their profiling.
#include "icd/core/event.h"
#include "icd/api/answer.h"
#include "icd/api/entries.h"
#include "icd/api/guarded.h"

namespace heddle::icd {
namespace {

cl_event create_user_event(cl_context handle, cl_int* status) {
  return guarded("clCreateUserEvent", handle, status, [](Context& context) { return create<Event>(context); });
}

cl_int set_user_event_status(cl_event handle, cl_int status) {
  return guarded("clSetUserEventStatus", handle, [&](Event& event) { event.set_status(status); });
}

cl_int wait_for_events(cl_uint count, const cl_event* handles) {
  constexpr const char* call = "clWaitForEvents";
  if (!handles || count == 0)
    return guarded(call, or_default(nullptr),
                   [](Platform&) { refuse(CL_INVALID_VALUE, "the list of events is null or empty"); });
  return guarded(call, handles[0], [&](const Event& first) {
    // Callbacks may release the events meanwhile.
    SmallVector<Ref<Event>, 8> events;
    for (cl_event handle : std::span(handles, count)) events.emplace_back(&checked_in(first.context(), handle));
    const runtime::Task* failed = nullptr;
    for (const Ref<Event>& event : events) {
      if (platform::runtime().wait(event->task()) != runtime::State::failed) continue;
      if (!failed) failed = &event->task();
      if (event->queue()) event->queue()->note_told(event->task().failure());
    }
    if (failed) refuse(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event failed: {}", why_failed(*failed));
  });
}

cl_int set_event_callback(cl_event handle, cl_int status, void (*callback)(cl_event, cl_int, void*), void* user_data) {
  return guarded("clSetEventCallback", handle, [&](Event& event) {
    not_null(callback, "the callback");
    require(status == CL_SUBMITTED || status == CL_RUNNING || status == CL_COMPLETE, CL_INVALID_VALUE,
            "status {} is not CL_SUBMITTED, CL_RUNNING or CL_COMPLETE", status);
    event.on_status(status, [=](cl_int reached) { callback(handle, reached, user_data); });
  });
}

cl_int get_event_info(cl_event handle, cl_event_info name, size_t capacity, void* value, size_t* size) {
  return guarded("clGetEventInfo", handle, [&](const Event& event) {
    const Answer answer{capacity, value, size};
    switch (name) {
      case CL_EVENT_COMMAND_QUEUE: return answer.as<cl_command_queue>(handle_or_null(event.queue()));
      case CL_EVENT_CONTEXT: return answer.as<cl_context>(event.context().handle());
      case CL_EVENT_COMMAND_TYPE: return answer.as<cl_command_type>(event.type());
      case CL_EVENT_COMMAND_EXECUTION_STATUS: return answer.as<cl_int>(event.status());
      case CL_EVENT_REFERENCE_COUNT: return answer.as<cl_uint>(event.reported_references());
      case CL_EVENT_WORKER_NAME_HEDDLE: return answer.text(event.worker_name());
      default: refuse_query(name);
    }
  });
}

cl_int get_event_profiling_info(cl_event handle, cl_profiling_info name, size_t capacity, void* value, size_t* size) {
  return guarded("clGetEventProfilingInfo", handle, [&](const Event& event) {
    const Answer answer{capacity, value, size};
    switch (name) {
      case CL_PROFILING_COMMAND_QUEUED: return answer.as<cl_ulong>(nanoseconds(event.times().queued));
      case CL_PROFILING_COMMAND_SUBMIT: return answer.as<cl_ulong>(nanoseconds(event.times().submitted));
      case CL_PROFILING_COMMAND_START: return answer.as<cl_ulong>(nanoseconds(event.times().started));
      case CL_PROFILING_COMMAND_END:
      case CL_PROFILING_COMMAND_COMPLETE: return answer.as<cl_ulong>(nanoseconds(event.times().ended));
      default: refuse_query(name);
    }
  });
}

}  // namespace

void add_event_entries(cl_icd_dispatch& table) {
  table.clCreateUserEvent = create_user_event;
  table.clSetUserEventStatus = set_user_event_status;
  table.clWaitForEvents = wait_for_events;
  table.clSetEventCallback = set_event_callback;
  table.clGetEventInfo = get_event_info;
  table.clGetEventProfilingInfo = get_event_profiling_info;
  table.clRetainEvent = [](cl_event event) { return retain("clRetainEvent", event); };
  table.clReleaseEvent = [](cl_event event) { return release("clReleaseEvent", event); };
}

}  // namespace heddle::icd
