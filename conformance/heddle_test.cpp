// What Heddle promises beyond the specification. These tests skip on other platforms.
#include "conformance/harness/harness.h"
#include "heddle/cl_ext_heddle.h"

namespace heddle::conformance {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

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
  const auto worker = [](cl_event event) { return info_text(clGetEventInfo, event, CL_EVENT_WORKER_NAME_HEDDLE); };
  const Event gate = user_event(), event = launch(queue, kernel("kernel void k() {}"), {1}, {gate});
  EXPECT_EQ(worker(event), "");
  complete(gate);
  wait(event);
  EXPECT_THAT(worker(event), testing::MatchesRegex("cpu|cuda[0-9]+"));
  EXPECT_EQ(worker(gate), "");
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
