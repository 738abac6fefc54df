// Command-queues, and the commands that only order others.
#include "icd/api/answer.h"
#include "icd/api/entries.h"
#include "icd/api/guarded.h"

namespace heddle::icd {
namespace {

cl_command_queue_properties checked_flags(cl_command_queue_properties flags) {
  constexpr cl_command_queue_properties on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  constexpr cl_command_queue_properties known = Queue::supported_flags | on_device | CL_QUEUE_ON_DEVICE_DEFAULT;
  require((flags & ~known) != 0 || (flags & on_device) != on_device, CL_INVALID_QUEUE_PROPERTIES,
          "queues on the device are not supported");
  require((flags & ~Queue::supported_flags) == 0, CL_INVALID_VALUE, "{:#x} are not valid queue properties", flags);
  return flags;
}

int checked_priority(cl_queue_properties hint) {
  switch (hint) {
    case CL_QUEUE_PRIORITY_HIGH_KHR: return 1;
    case CL_QUEUE_PRIORITY_MED_KHR: return 0;
    case CL_QUEUE_PRIORITY_LOW_KHR: return -1;
    default: refuse(CL_INVALID_VALUE, "{:#x} is not a queue priority", hint);
  }
}

cl_command_queue create_command_queue(cl_context handle, cl_device_id device_handle, cl_command_queue_properties flags,
                                      cl_int* status) {
  return guarded("clCreateCommandQueue", handle, status, [&](Context& context) {
    Device& device = checked_among(context.devices(), device_handle, "context");
    return create<Queue>(context, device, checked_flags(flags), std::vector<cl_queue_properties>());
  });
}

cl_command_queue create_command_queue_with_properties(cl_context handle, cl_device_id device_handle,
                                                      const cl_queue_properties* properties, cl_int* status) {
  return guarded("clCreateCommandQueueWithProperties", handle, status, [&](Context& context) {
    Device& device = checked_among(context.devices(), device_handle, "context");
    cl_command_queue_properties flags = 0;
    int priority = 0;
    bool has_size = false;
    auto copy = read_properties(properties, CL_INVALID_VALUE, [&](auto name, auto value) {
      if (name == CL_QUEUE_PROPERTIES) flags = checked_flags(value);
      if (name == CL_QUEUE_PRIORITY_KHR) priority = checked_priority(value);
      has_size |= name == CL_QUEUE_SIZE && value != 0;
      return name == CL_QUEUE_PROPERTIES || name == CL_QUEUE_PRIORITY_KHR || name == CL_QUEUE_SIZE;
    });
    require(!has_size, CL_INVALID_VALUE, "CL_QUEUE_SIZE is only for queues on the device");
    return create<Queue>(context, device, flags, std::move(copy), priority);
  });
}

cl_int set_command_queue_property(cl_command_queue handle, cl_command_queue_properties flags, cl_bool enable,
                                  cl_command_queue_properties* old_flags) {
  return guarded("clSetCommandQueueProperty", handle, [&](Queue& queue) {
    checked_flags(flags);
    const cl_command_queue_properties before = queue.flags();
    const cl_command_queue_properties after = enable ? before | flags : before & ~flags;
    if (old_flags) *old_flags = before;
    if (after != before) queue.set_flags(after);
  });
}

cl_int get_command_queue_info(cl_command_queue handle, cl_command_queue_info name, size_t capacity, void* value,
                              size_t* size) {
  return guarded("clGetCommandQueueInfo", handle, [&](const Queue& queue) {
    const Answer answer{capacity, value, size};
    switch (name) {
      case CL_QUEUE_CONTEXT: return answer.as<cl_context>(queue.context().handle());
      case CL_QUEUE_DEVICE: return answer.as<cl_device_id>(queue.device().handle());
      case CL_QUEUE_REFERENCE_COUNT: return answer.as<cl_uint>(queue.reported_references());
      case CL_QUEUE_PROPERTIES: return answer.as<cl_command_queue_properties>(queue.flags());
      case CL_QUEUE_PROPERTIES_ARRAY: return answer.list<cl_queue_properties>(queue.properties());
      case CL_QUEUE_DEVICE_DEFAULT: return answer.as<cl_command_queue>(nullptr);
      case CL_QUEUE_SIZE: refuse(CL_INVALID_COMMAND_QUEUE, "only a queue on the device has a size");
      default: refuse_query(name);
    }
  });
}

cl_int enqueue_marker_with_wait_list(cl_command_queue queue, cl_uint wait_count, const cl_event* waits,
                                     cl_event* event) {
  return enqueue("clEnqueueMarkerWithWaitList", CL_COMMAND_MARKER, queue, {wait_count, waits, event},
                 [](Command& command) { command.submit_marker(); });
}

cl_int enqueue_barrier_with_wait_list(cl_command_queue queue, cl_uint wait_count, const cl_event* waits,
                                      cl_event* event) {
  return enqueue("clEnqueueBarrierWithWaitList", CL_COMMAND_BARRIER, queue, {wait_count, waits, event},
                 [](Command& command) { command.submit_barrier(); });
}

cl_int enqueue_marker(cl_command_queue queue, cl_event* event) {
  return enqueue("clEnqueueMarker", CL_COMMAND_MARKER, queue, {.result = event},
                 [&](Command& command) { command.submit_marker(); });
}

cl_int enqueue_barrier(cl_command_queue queue) {
  return enqueue("clEnqueueBarrier", CL_COMMAND_BARRIER, queue, {}, [](Command& command) { command.submit_barrier(); });
}

cl_int enqueue_wait_for_events(cl_command_queue handle, cl_uint count, const cl_event* events) {
  return guarded("clEnqueueWaitForEvents", handle, [&](Queue& queue) {
    require(events && count != 0, CL_INVALID_VALUE, "the list of events is null or empty");
    Command(queue, CL_COMMAND_BARRIER, {count, events}, CL_INVALID_EVENT).submit_barrier();
  });
}

}  // namespace

void add_queue_entries(cl_icd_dispatch& table) {
  table.clCreateCommandQueue = create_command_queue;
  table.clCreateCommandQueueWithProperties = create_command_queue_with_properties;
  table.clSetCommandQueueProperty = set_command_queue_property;
  table.clGetCommandQueueInfo = get_command_queue_info;
  table.clRetainCommandQueue = [](cl_command_queue queue) { return retain("clRetainCommandQueue", queue); };
  table.clReleaseCommandQueue = [](cl_command_queue queue) { return release("clReleaseCommandQueue", queue); };
  // Commands are under way as soon as they are enqueued.
  table.clFlush = [](cl_command_queue queue) {
    return guarded("clFlush", queue, [](Queue& own) { own.runtime().flush(); });
  };
  table.clFinish = [](cl_command_queue handle) {
    return guarded("clFinish", handle, [](Queue& queue) {
      const Ref kept(&queue);  // A callback may release it.
      queue.runtime().finish(queue.tasks());
      queue.require_no_failure();
    });
  };
  table.clEnqueueMarkerWithWaitList = enqueue_marker_with_wait_list;
  table.clEnqueueBarrierWithWaitList = enqueue_barrier_with_wait_list;
  table.clEnqueueMarker = enqueue_marker;
  table.clEnqueueBarrier = enqueue_barrier;
  table.clEnqueueWaitForEvents = enqueue_wait_for_events;
}

}  // namespace heddle::icd
