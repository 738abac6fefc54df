// Bad calls give the specified codes.
#include "conformance/harness/harness.h"
// After the harness, which chooses the version of the API.
#include <CL/cl_ext.h>

namespace heddle::conformance {
namespace {

class Errors : public Fixture {
 public:
  static constexpr size_t bytes = 4096;
  const Memory memory = zeros<char>(bytes);
  std::vector<char> host = std::vector<char>(bytes);

  cl_int try_read(cl_mem buffer, size_t offset, size_t size, cl_uint wait_count = 0, const cl_event* waits = nullptr) {
    return clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, size, host.data(), wait_count, waits, nullptr);
  }
  cl_int try_map(cl_mem buffer, cl_map_flags flags, size_t size) {
    return error_of(clEnqueueMapBuffer, queue, buffer, CL_TRUE, flags, 0, size, 0, nullptr, nullptr);
  }
};

TEST_F(Errors, ANullHandleOrOneOfAnotherTypeIsInvalid) {
  for (void* wrong : {static_cast<void*>(nullptr), static_cast<void*>(platform())}) {
    EXPECT_EQ(clRetainDevice(static_cast<cl_device_id>(wrong)), CL_INVALID_DEVICE);
    EXPECT_EQ(clRetainContext(static_cast<cl_context>(wrong)), CL_INVALID_CONTEXT);
    EXPECT_EQ(clFinish(static_cast<cl_command_queue>(wrong)), CL_INVALID_COMMAND_QUEUE);
    EXPECT_EQ(clReleaseSampler(static_cast<cl_sampler>(wrong)), CL_INVALID_SAMPLER);
    EXPECT_EQ(clReleaseProgram(static_cast<cl_program>(wrong)), CL_INVALID_PROGRAM);
    EXPECT_EQ(clReleaseEvent(static_cast<cl_event>(wrong)), CL_INVALID_EVENT);
    EXPECT_EQ(try_launch(queue, static_cast<cl_kernel>(wrong), {1}), CL_INVALID_KERNEL);
    EXPECT_EQ(try_read(static_cast<cl_mem>(wrong), 0, 1), CL_INVALID_MEM_OBJECT);
    auto* const event = static_cast<cl_event>(wrong);
    EXPECT_EQ(try_read(memory, 0, 1, 1, &event), CL_INVALID_EVENT_WAIT_LIST);
  }
}

TEST_F(Errors, AQueryNeedsAKnownNameAndRoomForItsAnswer) {
  size_t size = 0;
  EXPECT_EQ(clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof size - 1, &size, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(clGetMemObjectInfo(memory, CL_DEVICE_NAME, 0, nullptr, &size), CL_INVALID_VALUE);
  EXPECT_EQ(clGetDeviceInfo(device(), CL_MEM_SIZE, 0, nullptr, &size), CL_INVALID_VALUE);
  EXPECT_EQ(clGetCommandQueueInfo(queue, CL_QUEUE_SIZE, 0, nullptr, &size), CL_INVALID_COMMAND_QUEUE);
}

TEST_F(Errors, ContextsAndQueuesCheckTheirProperties) {
  cl_device_id only = device();
  const auto own = reinterpret_cast<cl_context_properties>(platform());
  const cl_context_properties repeated[] = {CL_CONTEXT_PLATFORM, own, CL_CONTEXT_PLATFORM, own, 0};
  const cl_context_properties unknown[] = {CL_CONTEXT_PLATFORM, own, 0x7777, 1, 0};
  EXPECT_EQ(error_of(clCreateContext, repeated, 1, &only, nullptr, nullptr), CL_INVALID_PROPERTY);
  EXPECT_EQ(error_of(clCreateContext, unknown, 1, &only, nullptr, nullptr), CL_INVALID_PROPERTY);
  EXPECT_EQ(error_of(clCreateContext, nullptr, 1, &only, nullptr, host.data()), CL_INVALID_VALUE);
  const cl_queue_properties unknown_bit[] = {CL_QUEUE_PROPERTIES, 1 << 20, 0};
  EXPECT_EQ(error_of(clCreateCommandQueueWithProperties, context, only, unknown_bit), CL_INVALID_VALUE);
  EXPECT_EQ(error_of(clCreateCommandQueueWithProperties, context, nullptr, nullptr), CL_INVALID_DEVICE);
}

TEST_F(Errors, AQueueHasOneOfThreePriorities) {
  SKIP_WITHOUT("cl_khr_priority_hints");
  const auto create = [&](std::vector<cl_queue_properties> list) {
    list.push_back(0);
    return error_of(clCreateCommandQueueWithProperties, context, device(), list.data());
  };
  constexpr cl_queue_properties name = CL_QUEUE_PRIORITY_KHR, low = CL_QUEUE_PRIORITY_LOW_KHR;
  EXPECT_EQ(create({name, 0}), CL_INVALID_VALUE);
  EXPECT_EQ(create({name, low | CL_QUEUE_PRIORITY_HIGH_KHR}), CL_INVALID_VALUE);
  EXPECT_EQ(create({name, low, name, low}), CL_INVALID_VALUE);
  EXPECT_EQ(create({name, low, CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE}),
            CL_INVALID_QUEUE_PROPERTIES);
}

TEST_F(Errors, ABufferNeedsASizeAndFlagsThatAgree) {
  const auto limit = device_info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  const auto create = [&](cl_mem_flags flags, size_t size, void* pointer) {
    return error_of(clCreateBuffer, context, flags, size, pointer);
  };
  EXPECT_EQ(create(0, 0, nullptr), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(create(0, limit + 1, nullptr), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(create(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 1, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(create(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS, 1, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(create(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 1, host.data()), CL_INVALID_VALUE);
  EXPECT_EQ(create(CL_MEM_USE_HOST_PTR, 1, nullptr), CL_INVALID_HOST_PTR);
  EXPECT_EQ(create(0, 1, host.data()), CL_INVALID_HOST_PTR);
}

TEST_F(Errors, ASubBufferLiesAlignedInItsParentAndOnlyNarrowsItsFlags) {
  const auto create = [&](cl_mem parent, cl_mem_flags flags, cl_buffer_region region) {
    return error_of(clCreateSubBuffer, parent, flags, CL_BUFFER_CREATE_TYPE_REGION, &region);
  };
  EXPECT_EQ(create(memory, 0, {0, bytes + 1}), CL_INVALID_VALUE);
  EXPECT_EQ(create(memory, 0, {0, 0}), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(create(memory, 0, {1, 1}), CL_MISALIGNED_SUB_BUFFER_OFFSET);
  EXPECT_EQ(create(sub_buffer(memory, 0, 8), 0, {0, 1}), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(create(buffer(host, CL_MEM_READ_ONLY), CL_MEM_READ_WRITE, {0, 1}), CL_INVALID_VALUE);
  EXPECT_EQ(create(buffer(host, CL_MEM_HOST_NO_ACCESS), CL_MEM_HOST_READ_ONLY, {0, 1}), CL_INVALID_VALUE);
}

TEST_F(Errors, TransfersStayInBoundsEvenWhereTheSumWraps) {
  EXPECT_EQ(try_read(memory, 1, bytes), CL_INVALID_VALUE);
  EXPECT_EQ(try_read(memory, SIZE_MAX, 2), CL_INVALID_VALUE);
  EXPECT_EQ(try_map(memory, CL_MAP_READ, bytes + 1), CL_INVALID_VALUE);
  EXPECT_EQ(try_map(memory, 1 << 10, 1), CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueUnmapMemObject(queue, memory, host.data(), 0, nullptr, nullptr), CL_INVALID_VALUE);
  const auto fill = [&](size_t pattern, size_t offset, size_t size) {
    return clEnqueueFillBuffer(queue, memory, host.data(), pattern, offset, size, 0, nullptr, nullptr);
  };
  EXPECT_EQ(fill(3, 0, 6), CL_INVALID_VALUE);
  EXPECT_EQ(fill(256, 0, 256), CL_INVALID_VALUE);
  EXPECT_EQ(fill(4, 2, 4), CL_INVALID_VALUE);
  EXPECT_EQ(fill(4, 0, 6), CL_INVALID_VALUE);
}

TEST_F(Errors, ACopyMayNotShareAByteWithItself) {
  const size_t step = base_alignment();
  EXPECT_EQ(clEnqueueCopyBuffer(queue, memory, memory, 0, 7, 8, 0, nullptr, nullptr), CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(clEnqueueCopyBuffer(queue, memory, memory, 0, 8, 8, 0, nullptr, nullptr), CL_SUCCESS);
  EXPECT_EQ(clEnqueueCopyBuffer(queue, sub_buffer(memory, 0, 2 * step), sub_buffer(memory, step, step), step, 0, 1, 0,
                                nullptr, nullptr),
            CL_MEM_COPY_OVERLAP);

  const auto copy_to = [&](std::array<size_t, 3> to) {
    const size_t from[] = {0, 0, 0}, region[] = {4, 4, 2};
    return clEnqueueCopyBufferRect(queue, memory, memory, from, to.data(), region, 16, 256, 16, 256, 0, nullptr,
                                   nullptr);
  };
  EXPECT_EQ(copy_to({3, 3, 1}), CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(copy_to({4, 0, 0}), CL_SUCCESS) << "rows that interleave do not overlap";
  EXPECT_EQ(copy_to({12, 12, 14}), CL_SUCCESS) << "it ends at the last byte";
  EXPECT_EQ(copy_to({13, 12, 14}), CL_INVALID_VALUE);
}

TEST_F(Errors, HostAccessFlagsAreEnforcedAndInherited) {
  const Memory write_only = buffer(host, CL_MEM_HOST_WRITE_ONLY), read_only = buffer(host, CL_MEM_HOST_READ_ONLY);
  EXPECT_EQ(try_read(write_only, 0, 1), CL_INVALID_OPERATION);
  EXPECT_EQ(try_read(sub_buffer(write_only, 0, 8), 0, 1), CL_INVALID_OPERATION);
  EXPECT_EQ(try_map(write_only, CL_MAP_READ, 1), CL_INVALID_OPERATION);
  EXPECT_EQ(try_map(read_only, CL_MAP_WRITE_INVALIDATE_REGION, 1), CL_INVALID_OPERATION);
  EXPECT_EQ(clEnqueueWriteBuffer(queue, read_only, CL_TRUE, 0, 1, host.data(), 0, nullptr, nullptr),
            CL_INVALID_OPERATION);
}

TEST_F(Errors, AWaitListMatchesItsCountAndItsContext) {
  const Event done = marker(queue);
  EXPECT_EQ(try_read(memory, 0, 1, 1, nullptr), CL_INVALID_EVENT_WAIT_LIST);
  EXPECT_EQ(try_read(memory, 0, 1, 0, done.list()), CL_INVALID_EVENT_WAIT_LIST);
  const Context other = context_of({device()});
  const Event foreign = clCreateUserEvent(other, Checked());
  complete(foreign);
  EXPECT_EQ(try_read(memory, 0, 1, 1, foreign.list()), CL_INVALID_CONTEXT);
  EXPECT_EQ(try_read(Memory(clCreateBuffer(other, 0, 1, nullptr, Checked())), 0, 1), CL_INVALID_CONTEXT);
  const cl_event mixed[] = {done, foreign};
  EXPECT_EQ(clWaitForEvents(2, mixed), CL_INVALID_CONTEXT);
}

TEST_F(Errors, OnlyAUserEventsStatusIsSetAndOnlyOnce) {
  const Event event = user_event();
  EXPECT_EQ(clSetUserEventStatus(marker(queue), CL_COMPLETE), CL_INVALID_EVENT);
  EXPECT_EQ(clSetUserEventStatus(event, CL_RUNNING), CL_INVALID_VALUE);
  complete(event);
  EXPECT_EQ(clSetUserEventStatus(event, -1), CL_INVALID_OPERATION);
  EXPECT_EQ(status_of(event), CL_COMPLETE);
}

TEST_F(Errors, ArgumentsAreCheckedAndALaunchNeedsThemAll) {
  const Kernel k = kernel("kernel void k(global int* g, local int* l, int n) { *g = *l = n; }");
  const cl_long wide = 0;
  EXPECT_EQ(clSetKernelArg(k, 3, sizeof wide, &wide), CL_INVALID_ARG_INDEX);
  EXPECT_EQ(clSetKernelArg(k, 2, sizeof wide, &wide), CL_INVALID_ARG_SIZE);
  EXPECT_EQ(clSetKernelArg(k, 2, sizeof(cl_int), nullptr), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(clSetKernelArg(k, 1, sizeof wide, &wide), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(clSetKernelArg(k, 0, sizeof(cl_int), memory.list()), CL_INVALID_ARG_SIZE);
  EXPECT_EQ(clSetKernelArg(k, 0, sizeof(cl_mem), queue.list()), CL_INVALID_MEM_OBJECT);
  set_arguments(k, memory, LocalBytes{4});
  EXPECT_EQ(try_launch(queue, k, {1}), CL_INVALID_KERNEL_ARGS);
  set_arguments(k, memory, LocalBytes{device_info<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE) * 4}, 0);
  EXPECT_EQ(try_launch(queue, k, {1}), CL_OUT_OF_RESOURCES);
}

TEST_F(Errors, ARangeIsChecked) {
  const Program program =
      build("kernel void k() {} kernel __attribute__((reqd_work_group_size(4, 1, 1))) void four() {}");
  const Kernel k = kernel_of(program, "k");
  const auto most = info<size_t>(clGetKernelWorkGroupInfo, k, device(), CL_KERNEL_WORK_GROUP_SIZE);
  EXPECT_EQ(try_launch(queue, k, {1, 1, 1, 1}), CL_INVALID_WORK_DIMENSION);
  EXPECT_EQ(try_launch(queue, k, Range({10}, {4})), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(try_launch(queue, k, Range({most, 2}, {most, 2})), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(try_launch(queue, kernel_of(program, "four"), Range({8}, {2})), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(try_launch(queue, k, Range({2}, {1}, {SIZE_MAX})), CL_INVALID_GLOBAL_OFFSET);
}

TEST_F(Errors, AProgramsStateDecidesWhatCanBeDoneWithIt) {
  const Program program = from_source("kernel void k() {}");
  const auto try_build = [&](const char* options) {
    return clBuildProgram(program, 0, nullptr, options, nullptr, nullptr);
  };
  EXPECT_EQ(error_of(clCreateKernel, program, "k"), CL_INVALID_PROGRAM_EXECUTABLE);
  EXPECT_EQ(error_of(clLinkProgram, context, 0, nullptr, "", 1, program.list(), nullptr, nullptr),
            CL_INVALID_OPERATION);
  EXPECT_EQ(try_build("-cl-no-such-option"), CL_INVALID_BUILD_OPTIONS);
  check(try_build(""));
  EXPECT_EQ(error_of(clCreateKernel, program, "other"), CL_INVALID_KERNEL_NAME);
  Kernel k = kernel_of(program, "k");
  EXPECT_EQ(try_build(""), CL_INVALID_OPERATION);
  k = nullptr;
  EXPECT_EQ(try_build(""), CL_SUCCESS);
}

TEST_F(Errors, AbsentFeaturesAreInvalidOperations) {
  if (device_info<cl_bool>(CL_DEVICE_PIPE_SUPPORT)) GTEST_SKIP() << "the device has pipes";
  EXPECT_EQ(error_of(clCreatePipe, context, 0, 4, 4, nullptr), CL_INVALID_OPERATION);
  EXPECT_EQ(clGetPipeInfo(memory, CL_PIPE_PACKET_SIZE, host.size(), host.data(), nullptr), CL_INVALID_MEM_OBJECT);
}

}  // namespace
}  // namespace heddle::conformance
