// What Heddle promises beyond the specification. These tests skip on other platforms.
#include <array>
#include <atomic>
#include <cstdlib>

#include "conformance/harness/harness.h"
// After the harness, which chooses the version of the API.
#include <CL/cl_ext.h>

#include "heddle/cl_ext_heddle.h"

namespace heddle::conformance {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string worker(cl_event event) { return info_text(clGetEventInfo, event, CL_EVENT_WORKER_NAME_HEDDLE); }

class Heddle : public Fixture {
 public:
  void SetUp() override { SKIP_WITHOUT(CL_HEDDLE_WORKER_QUERY_EXTENSION_NAME); }
};

TEST_F(Heddle, AnErrorsCauseGoesToTheContextsCallback) {
  std::vector<std::string> messages;
  const auto note = [](const char* message, const void*, size_t, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(message);
  };
  context = clCreateContextFromType(nullptr, CL_DEVICE_TYPE_DEFAULT, note, &messages, Checked());
  queue = new_queue();
  EXPECT_EQ(try_launch(queue, kernel("kernel void k(int count) {}"), {1}), CL_INVALID_KERNEL_ARGS);
  EXPECT_THAT(
      messages,
      ElementsAre("clEnqueueNDRangeKernel: CL_INVALID_KERNEL_ARGS: argument 0 ('count') of kernel 'k' is not set"));
}

TEST_F(Heddle, ReleasedAndMadeUpHandlesAreRefused) {
  const Kernel k = kernel("kernel void k(global int* v) { *v = 1; }");
  cl_mem memory = clCreateBuffer(context, 0, 4, nullptr, Checked());
  set_arguments(k, memory);
  check(clReleaseMemObject(memory));
  EXPECT_EQ(clReleaseMemObject(memory), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(try_launch(queue, k, {1}), CL_INVALID_KERNEL_ARGS);
  const cl_long number = 12345;
  EXPECT_EQ(clSetKernelArg(k, 0, sizeof number, &number), CL_INVALID_MEM_OBJECT);
}

TEST_F(Heddle, OneReleaseTooManyDoesNotFreeWhatOthersUse) {
  const Memory memory = buffer<cl_int>({5});
  cl_context released = context;
  context = nullptr;
  EXPECT_EQ(clReleaseContext(released), CL_INVALID_CONTEXT);
  EXPECT_THAT(read<cl_int>(memory), ElementsAre(5));
}

TEST_F(Heddle, AFailureTakesWhatIsQueuedBehindItAndLeavesTheQueueUsable) {
  const Kernel add = kernel("kernel void k(global int* v, int n) { *v += n; }");
  const Memory total = zeros<cl_int>(1);
  const Event gate = user_event();
  barrier(queue, {gate});
  set_arguments(add, total, 1);
  const Event behind = launch(queue, add, {1});
  check(clSetUserEventStatus(gate, -1));
  check(clFinish(queue));
  EXPECT_LT(status_of(behind), 0);
  run(add, {1}, total, 10);
  EXPECT_THAT(read<cl_int>(total), ElementsAre(10));
}

TEST_F(Heddle, AnEventNamesItsWorkerOnceItIsComplete) {
  const Event gate = user_event(), event = launch(queue, kernel("kernel void k() {}"), {1}, {gate});
  EXPECT_EQ(worker(event), "");
  complete(gate);
  wait(event);
  EXPECT_THAT(worker(event), testing::MatchesRegex("(.+/)?(cpu|cuda[0-9]+)"));
  EXPECT_EQ(worker(gate), "");
}

TEST_F(Heddle, ACoreTakesWaitingCommandsInTheOrderOfTheirQueuesPriorities) {
  if (device_info<cl_uint>(CL_DEVICE_PARTITION_MAX_SUB_DEVICES) == 0) GTEST_SKIP() << "no device of one core";
  const cl_device_partition_property one_core[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0};
  cl_device_id core = nullptr;
  check(clCreateSubDevices(device(), one_core, 1, &core, nullptr));
  context = context_of({core});
  static std::atomic<bool> is_held;
  static std::vector<cl_queue_properties> order;
  order.clear();
  const auto hold = [](void*) {
    is_held = true;
    is_held.wait(true);
  };
  const auto note = [](void* hint) { order.push_back(*static_cast<cl_queue_properties*>(hint)); };

  std::vector<Queue> queues;
  queues.emplace_back(clCreateCommandQueueWithProperties(context, core, nullptr, Checked()));
  check(clEnqueueNativeKernel(queues.back(), hold, nullptr, 0, 0, nullptr, nullptr, 0, nullptr, nullptr));
  ASSERT_TRUE(eventually([] { return is_held.load(); }));
  for (cl_queue_properties hint : std::array<cl_queue_properties, 3>{
           CL_QUEUE_PRIORITY_LOW_KHR, CL_QUEUE_PRIORITY_HIGH_KHR, CL_QUEUE_PRIORITY_MED_KHR}) {
    const cl_queue_properties properties[] = {CL_QUEUE_PRIORITY_KHR, hint, 0};
    queues.emplace_back(clCreateCommandQueueWithProperties(context, core, properties, Checked()));
    check(clEnqueueNativeKernel(queues.back(), note, &hint, sizeof hint, 0, nullptr, nullptr, 0, nullptr, nullptr));
  }
  is_held = false;
  is_held.notify_one();
  for (const Queue& each : queues) check(clFinish(each));
  EXPECT_THAT(order, ElementsAre(CL_QUEUE_PRIORITY_HIGH_KHR, CL_QUEUE_PRIORITY_MED_KHR, CL_QUEUE_PRIORITY_LOW_KHR));
  check(clReleaseDevice(core));
}

// The host's memory is changed behind the buffer's back, which shows whose copy the kernel reads.
TEST_F(Heddle, MigrationMovesDataToTheQueuesDevice) {
  const std::string_view choice = std::getenv("HEDDLE_DEVICES") ? std::getenv("HEDDLE_DEVICES") : "";
  if (choice != "cuda" && (choice != "separate" || all_devices().size() == 1))
    GTEST_SKIP() << "no device is a GPU alone";
  context = context_of({all_devices().back()});
  queue = clCreateCommandQueueWithProperties(context, all_devices().back(), nullptr, Checked());
  cl_int host = 1;
  const Memory in = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof host, &host, Checked()), out = zeros<int>(1);
  Event moved;
  check(clEnqueueMigrateMemObjects(queue, 1, in.list(), 0, 0, nullptr, moved.out()));
  wait(moved);
  host = 2;
  run(kernel("kernel void k(global int* in, global int* out) { *out = *in; }"), {1}, in, out);
  EXPECT_EQ(read<cl_int>(out)[0], 1);
  EXPECT_THAT(worker(moved), testing::StartsWith("cuda"));
}

TEST_F(Heddle, ASignExtendedDeviceTypeAllIsAll) {
  cl_uint count = 0;
  check(clGetDeviceIDs(platform(), ~cl_device_type{0}, 0, nullptr, &count));
  EXPECT_EQ(count, all_devices().size());
}

TEST_F(Heddle, TheDeviceDoesNotBorrowAVendorsName) {
  for (const int name : {CL_DEVICE_NAME, CL_DEVICE_VENDOR})
    EXPECT_THAT(info_text(clGetDeviceInfo, device(), name), testing::Not(HasSubstr("NVIDIA")));
}

}  // namespace
}  // namespace heddle::conformance
