// Entry points for streams and events.
#include "tests/standin/driver.h"

using namespace heddle::standin;

namespace {

// The error is looked at last, so that work which failed is never reported as done.
void require_ended(const Context& context, const std::optional<Completion>& completion) {
  const bool ended = !completion || has_ended(*completion);
  context.throw_sticky_error();
  require(ended, CUDA_ERROR_NOT_READY, "the work has not ended");
}

void wait_for(Driver& driver, Context& context, const std::optional<Completion>& completion) {
  driver.wait(context, completion ? std::vector{*completion} : std::vector<Completion>());
}

}  // namespace

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return guarded("cuStreamCreate", [&](Driver& driver) {
    require(stream && flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE, "bad pointer or flags");
    *stream = driver.streams.add(driver.current().create_stream(flags == CU_STREAM_DEFAULT));
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return guarded("cuStreamDestroy", [&](Driver& driver) { driver.streams.remove(stream); });
}

CUresult cuStreamQuery(CUstream handle) {
  return guarded("cuStreamQuery", [&](Driver& driver) {
    const ContextStream& stream = driver.stream(handle);
    require_ended(stream.context, stream.last);
  });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return guarded("cuStreamSynchronize", [&](Driver& driver) {
    const ContextStream& stream = driver.stream(handle);
    wait_for(driver, stream.context, stream.last);
  });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
  return guarded("cuStreamWaitEvent", [&](Driver& driver) {
    ContextStream& stream = driver.stream(handle);
    require(flags == CU_EVENT_WAIT_DEFAULT, CUDA_ERROR_INVALID_VALUE, "bad flags");
    if (const std::optional<Completion> recorded = driver.events[event]->recorded)
      stream.context.enqueue(stream, [recorded] { recorded->wait(); });
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return guarded("cuEventCreate", [&](Driver& driver) {
    constexpr unsigned known = CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING;
    require(event && (flags & ~known) == 0, CUDA_ERROR_INVALID_VALUE, "bad pointer or flags");
    *event = driver.events.add(std::make_shared<Event>(Event{driver.current(), !(flags & CU_EVENT_DISABLE_TIMING)}));
  });
}

CUresult cuEventDestroy(CUevent event) {
  return guarded("cuEventDestroy", [&](Driver& driver) { driver.events.remove(event); });
}

CUresult cuEventRecord(CUevent event_handle, CUstream stream_handle) {
  return guarded("cuEventRecord", [&](Driver& driver) {
    Event& event = *driver.events[event_handle];
    ContextStream& stream = driver.stream(stream_handle);
    require(&event.context == &stream.context, CUDA_ERROR_INVALID_HANDLE,
            "the event and the stream are of different contexts");
    if (driver.settings.is_idle && (!stream.last || has_ended(*stream.last))) {
      std::promise<Clock::time_point> reached;
      reached.set_value(Clock::now());
      event.recorded = reached.get_future();
    } else {
      event.recorded = stream.context.enqueue(stream, [] {});
    }
  });
}

CUresult cuEventQuery(CUevent handle) {
  return guarded("cuEventQuery", [&](Driver& driver) {
    const Event& event = *driver.events[handle];
    require_ended(event.context, event.recorded);
  });
}

CUresult cuEventSynchronize(CUevent handle) {
  return guarded("cuEventSynchronize", [&](Driver& driver) {
    const Event& event = *driver.events[handle];
    wait_for(driver, event.context, event.recorded);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start_handle, CUevent end_handle) {
  return guarded("cuEventElapsedTime", [&](Driver& driver) {
    const Event& start = *driver.events[start_handle];
    const Event& end = *driver.events[end_handle];
    require(start.timed && end.timed && start.recorded && end.recorded && &start.context == &end.context,
            CUDA_ERROR_INVALID_HANDLE, "both events must be timed, recorded and of one context");
    for (const Event* event : {&start, &end}) require_ended(event->context, event->recorded);
    output(milliseconds) =
        std::chrono::duration<float, std::milli>(end.recorded->get() - start.recorded->get()).count();
  });
}
