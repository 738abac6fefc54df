// cl_khr_command_buffer. The loader knows nothing of it: programs ask for its functions by name.
#include "icd/core/command_buffer.h"

#include "icd/api/answer.h"
#include "icd/api/entries.h"
#include "icd/api/guarded.h"
#include "icd/api/recordable.h"

namespace heddle::icd {
namespace {

cl_command_buffer_khr create_command_buffer(cl_uint count, const cl_command_queue* queues,
                                            const cl_properties* properties, cl_int* status) {
  return guarded("clCreateCommandBufferKHR", or_default(nullptr), status, [&](Platform&) {
    require(count == 1 && queues, CL_INVALID_VALUE, "a command-buffer has one queue");
    Queue& queue = checked(queues[0]);
    // Any may be in simultaneous use, which SYCL's graphs ask for. The other flags are those of further extensions.
    auto copy = read_properties(properties, CL_INVALID_VALUE, [](auto name, auto flags) {
      require(name != CL_COMMAND_BUFFER_FLAGS_KHR || flags <= CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR || flags > 7,
              CL_INVALID_PROPERTY, "the flags {:#x} are not supported", flags);
      return name == CL_COMMAND_BUFFER_FLAGS_KHR && flags <= CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR;
    });
    return create<CommandBuffer>(queue, std::move(copy));
  });
}

cl_int finalize_command_buffer(cl_command_buffer_khr handle) {
  return guarded("clFinalizeCommandBufferKHR", handle, [](CommandBuffer& buffer) { buffer.finalise(); });
}

cl_int retain_command_buffer(cl_command_buffer_khr handle) { return retain("clRetainCommandBufferKHR", handle); }
cl_int release_command_buffer(cl_command_buffer_khr handle) { return release("clReleaseCommandBufferKHR", handle); }

cl_int enqueue_command_buffer(cl_uint count, cl_command_queue* queues, cl_command_buffer_khr handle, cl_uint wait_count,
                              const cl_event* waits, cl_event* event) {
  return guarded("clEnqueueCommandBufferKHR", handle, [&](CommandBuffer& buffer) {
    require(count == (queues ? 1 : 0), CL_INVALID_VALUE, "the list of queues is {}, but its length is {}",
            queues ? "given" : "null", count);
    Queue& queue = queues ? checked_in(buffer.context(), queues[0]) : buffer.queue();
    require(&queue.device() == &buffer.queue().device(), CL_INVALID_DEVICE, "the queue is for another device");
    Command(queue, CL_COMMAND_COMMAND_BUFFER_KHR, {wait_count, waits, event}).replay(buffer);
  });
}

cl_int get_command_buffer_info(cl_command_buffer_khr handle, cl_command_buffer_info_khr name, size_t capacity,
                               void* value, size_t* size) {
  return guarded("clGetCommandBufferInfoKHR", handle, [&](const CommandBuffer& buffer) {
    const Answer answer{capacity, value, size};
    switch (name) {
      case CL_COMMAND_BUFFER_NUM_QUEUES_KHR: return answer.as<cl_uint>(1);
      case CL_COMMAND_BUFFER_QUEUES_KHR: return answer.as<cl_command_queue>(buffer.queue().handle());
      case CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR: return answer.as<cl_uint>(buffer.reported_references());
      case CL_COMMAND_BUFFER_STATE_KHR:
        return answer.as<cl_command_buffer_state_khr>(buffer.is_finalised() ? CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR
                                                                            : CL_COMMAND_BUFFER_STATE_RECORDING_KHR);
      case CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR: return answer.list<cl_properties>(buffer.properties());
      case command_buffer_context_query: return answer.as<cl_context>(buffer.context().handle());
      default: refuse_query(name);
    }
  });
}

// The entry point that records what `body` does.
template <auto body, class = decltype(body)>
struct Recorder;

template <auto body, class... Parameters>
struct Recorder<body, void (*)(Command&, Parameters...)> {
  static inline const char* name = nullptr;

  static Extension named(const char* call) { return {name = call, reinterpret_cast<void*>(record)}; }

  static cl_int record(cl_command_buffer_khr handle, cl_command_queue queue, const cl_properties* properties,
                       Parameters... parameters, cl_uint wait_count, const cl_sync_point_khr* waits,
                       cl_sync_point_khr* point, cl_mutable_command_khr* mutable_handle) {
    return guarded(name, handle, [&](CommandBuffer& buffer) {
      buffer.require_recording();
      require(!queue, CL_INVALID_COMMAND_QUEUE, "command_queue must be null");
      require(!mutable_handle, CL_INVALID_VALUE, "mutable_handle must be null");
      require(!properties || *properties == 0, CL_INVALID_VALUE, "a command has no properties");
      require((wait_count == 0) == (waits == nullptr) &&
                  std::all_of(waits, waits + wait_count, [&](cl_sync_point_khr wait) { return buffer.has(wait); }),
              CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "the wait list does not hold {} points of this command-buffer",
              wait_count);
      Command command(buffer);
      body(command, parameters...);
      if (point) *point = buffer.new_sync_point();
    });
  }
};

// The order of recording is kept anyway.
void barrier(Command& /*command*/) {}

void copy_svm_later(Command& command, void* to, const void* from, size_t size) {
  copy_svm(command, CL_FALSE, to, from, size);
}

}  // namespace

std::span<const Extension> command_buffer_functions() {
  static const std::array functions = {
      Extension{"clCreateCommandBufferKHR", reinterpret_cast<void*>(create_command_buffer)},
      Extension{"clFinalizeCommandBufferKHR", reinterpret_cast<void*>(finalize_command_buffer)},
      Extension{"clRetainCommandBufferKHR", reinterpret_cast<void*>(retain_command_buffer)},
      Extension{"clReleaseCommandBufferKHR", reinterpret_cast<void*>(release_command_buffer)},
      Extension{"clEnqueueCommandBufferKHR", reinterpret_cast<void*>(enqueue_command_buffer)},
      Extension{"clGetCommandBufferInfoKHR", reinterpret_cast<void*>(get_command_buffer_info)},
      Recorder<barrier>::named("clCommandBarrierWithWaitListKHR"),
      Recorder<copy_buffer>::named("clCommandCopyBufferKHR"),
      Recorder<copy_buffer_rect>::named("clCommandCopyBufferRectKHR"),
      Recorder<copy_buffer_to_image>::named("clCommandCopyBufferToImageKHR"),
      Recorder<copy_image>::named("clCommandCopyImageKHR"),
      Recorder<copy_image_to_buffer>::named("clCommandCopyImageToBufferKHR"),
      Recorder<fill_buffer>::named("clCommandFillBufferKHR"),
      Recorder<fill_image>::named("clCommandFillImageKHR"),
      Recorder<launch_kernel>::named("clCommandNDRangeKernelKHR"),
      Recorder<copy_svm_later>::named("clCommandSVMMemcpyKHR"),
      Recorder<fill_svm>::named("clCommandSVMMemFillKHR"),
  };
  return functions;
}

}  // namespace heddle::icd
