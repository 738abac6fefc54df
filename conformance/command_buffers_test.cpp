// cl_khr_command_buffer, at the revision 0.9.8. The system's headers may have other signatures.
#define CL_ENABLE_BETA_EXTENSIONS
#include "conformance/harness/harness.h"
// After the harness, which chooses the version of the API.
#include <CL/cl_ext.h>

#include <thread>

namespace heddle::conformance {
namespace {

using testing::ElementsAre;
using Points = std::vector<cl_sync_point_khr>;

// Each argument must have its parameter's size. The types differ, as nullptr's does from a pointer's.
template <class Result = cl_int, class... Arguments>
__attribute__((no_sanitize("function"))) Result call(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(clGetExtensionFunctionAddressForPlatform(platform(), name))(
      arguments...);
}

class CommandBuffers : public Fixture {
 public:
  void SetUp() override {
    SKIP_WITHOUT("cl_khr_command_buffer");
    for (const auto& [version, name] :
         info_list<cl_name_version>(clGetDeviceInfo, device(), CL_DEVICE_EXTENSIONS_WITH_VERSION))
      if (name == std::string_view("cl_khr_command_buffer") && version != CL_MAKE_VERSION(0, 9, 8))
        GTEST_SKIP() << "another revision";
    commands = call<cl_command_buffer_khr>("clCreateCommandBufferKHR", 1U, queue.list(), nullptr,
                                           static_cast<cl_int*>(Checked()));
  }
  void TearDown() override {
    if (commands) check(call("clReleaseCommandBufferKHR", commands));
  }

  template <class... Arguments>
  cl_int record(const char* name, const Points& waits, Arguments... arguments) {
    return call(name, commands, nullptr, nullptr, arguments..., cl_uint(waits.size()),
                waits.empty() ? nullptr : waits.data(), &point, nullptr);
  }

  cl_int record_step(cl_mem values, cl_int digit) {
    const size_t items = 2;
    set_arguments(append, values, digit);
    return record("clCommandNDRangeKernelKHR", {}, append.get(), 1U, nullptr, &items, nullptr);
  }

  cl_int replay(const Queue& on, const std::vector<cl_event>& waits = {}, cl_event* event = nullptr) const {
    return call("clEnqueueCommandBufferKHR", 1U, on.list(), commands, cl_uint(waits.size()),
                waits.empty() ? nullptr : waits.data(), event);
  }

  void finalise() const { check(call("clFinalizeCommandBufferKHR", commands)); }

  Kernel append = kernel("kernel void k(global int* v, int n) { v[get_global_id(0)] = 10 * v[get_global_id(0)] + n; }");
  cl_command_buffer_khr commands = nullptr;
  cl_sync_point_khr point = 0;
};

TEST_F(CommandBuffers, ReplayInOrderWithTheArgumentsAndPatternsOfTheirRecording) {
  const Memory values = zeros<cl_int>(2);
  Memory spare = zeros<cl_int>(1);
  cl_int pattern = 7;
  check(record("clCommandFillBufferKHR", {}, spare.get(), &pattern, sizeof pattern, size_t{0}, sizeof pattern));
  check(record("clCommandCopyBufferKHR", {point}, spare.get(), values.get(), size_t{0}, size_t{4}, size_t{4}));
  pattern = 0;
  spare = nullptr;
  check(record_step(values, 1));
  check(record_step(values, 2));
  finalise();
  EXPECT_THAT(read<cl_int>(values), ElementsAre(0, 0));
  check(replay(queue));
  check(replay(queue));
  check(call("clReleaseCommandBufferKHR", std::exchange(commands, nullptr)));
  EXPECT_THAT(read<cl_int>(values), ElementsAre(1212, 712));
}

TEST_F(CommandBuffers, MayBePendingOnTwoQueuesAtOnce) {
  SKIP_WITHOUT("cl_heddle_worker_query");
  EXPECT_TRUE(device_info<cl_bitfield>(CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR) &
              CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR);
  const std::array<cl_properties, 3> properties{CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR, 0};
  check(call("clReleaseCommandBufferKHR", std::exchange(commands, nullptr)));
  commands = call<cl_command_buffer_khr>("clCreateCommandBufferKHR", 1U, queue.list(), properties.data(),
                                         static_cast<cl_int*>(Checked()));
  const Memory values = zeros<cl_int>(2);
  check(record_step(values, 1));
  finalise();
  const Queue other = new_queue();
  const Event gate = user_event();
  check(replay(other, {gate}));
  check(replay(queue));
  EXPECT_THAT(read<cl_int>(values), ElementsAre(1, 1));
  complete(gate);
  check(clFinish(other));
  EXPECT_THAT(read<cl_int>(values), ElementsAre(11, 11));
}

TEST_F(CommandBuffers, AreOneCommandOnAnotherQueue) {
  const Memory values = zeros<cl_int>(2);
  for (const cl_int digit : {1, 2, 3}) check(record_step(values, digit));
  finalise();
  const Queue other = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE);
  const Event gate = user_event();
  Event done;
  check(replay(other, {gate}, done.out()));
  EXPECT_THAT(read<cl_int>(values), ElementsAre(0, 0));
  complete(gate);
  wait(done);
  EXPECT_THAT(read<cl_int>(values), ElementsAre(123, 123));
  EXPECT_EQ(info<cl_command_type>(clGetEventInfo, done.get(), CL_EVENT_COMMAND_TYPE), CL_COMMAND_COMMAND_BUFFER_KHR);
  EXPECT_LT(info<cl_ulong>(clGetEventProfilingInfo, done.get(), CL_PROFILING_COMMAND_START),
            info<cl_ulong>(clGetEventProfilingInfo, done.get(), CL_PROFILING_COMMAND_END));
}

TEST_F(CommandBuffers, LetNoOtherThreadsCommandComeBetweenTheirOwn) {
  const Memory values = zeros<cl_int>(2), seen = zeros<cl_int>(1);
  const cl_int zero = 0;
  for (const cl_int digit : {1, 2, 3}) check(record_step(values, digit));
  check(record("clCommandFillBufferKHR", {}, values.get(), &zero, sizeof zero, size_t{0}, 2 * sizeof zero));
  finalise();
  const Kernel look = kernel("kernel void k(global int* values, global int* seen) { *seen |= *values; }");
  constexpr int turns = 300;
  std::thread other([&] {
    for (int turn = 0; turn < turns; ++turn) run(look, {1}, values, seen);
  });
  for (int turn = 0; turn < turns; ++turn) EXPECT_EQ(replay(queue), CL_SUCCESS);
  other.join();
  EXPECT_THAT(read<cl_int>(seen), ElementsAre(0));
}

TEST_F(CommandBuffers, RunNothingAfterAFailedEvent) {
  const Memory values = zeros<cl_int>(2);
  for (const cl_int digit : {1, 2}) check(record_step(values, digit));
  finalise();
  const Event gate = user_event();
  check(clSetUserEventStatus(gate, -1));
  Event done;
  check(replay(queue, {gate}, done.out()));
  EXPECT_TRUE(eventually([&] { return status_of(done) < 0; }));
  queue = new_queue();
  EXPECT_THAT(read<cl_int>(values), ElementsAre(0, 0));
}

TEST_F(CommandBuffers, CheckCommandsAsTheyAreRecorded) {
  const Memory values = zeros<cl_int>(2);
  EXPECT_EQ(record("clCommandCopyBufferKHR", {}, values.get(), values.get(), size_t{0}, size_t{1}, size_t{4}),
            CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(record("clCommandBarrierWithWaitListKHR", {12345}), CL_INVALID_SYNC_POINT_WAIT_LIST_KHR);
  EXPECT_EQ(replay(queue), CL_INVALID_OPERATION);
  finalise();
  EXPECT_EQ(record_step(values, 1), CL_INVALID_OPERATION);
  EXPECT_EQ(call("clRetainCommandBufferKHR", nullptr), CL_INVALID_COMMAND_BUFFER_KHR);
}

}  // namespace
}  // namespace heddle::conformance
