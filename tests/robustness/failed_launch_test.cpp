// A launch that fails is seen by a program that asks for no event. CTest makes it fail by the check of kernels, and by
// a fault of the stand-in GPU.
#include "tests/robustness/testing.h"

namespace heddle::robustness {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class FailedLaunch : public Fixture {
 protected:
  FailedLaunch() {
    const auto note = [](const char* message, const void*, size_t, void* list) {
      static_cast<std::vector<std::string>*>(list)->emplace_back(message);
    };
    context = clCreateContextFromType(nullptr, CL_DEVICE_TYPE_DEFAULT, note, &messages, Checked());
    queue = new_queue();
    out = zeros<cl_int>(1);
    stray = kernel("kernel void k(global int* v, int at) { v[at] = 1; }");
    set_arguments(stray, out, 1 << 28);
  }

  // It has ended before anything else is enqueued, since a read of what it writes waits for it.
  void launch_and_let_fail() {
    run(stray, {1}, out, 0);
    check(clFinish(queue));  // Its code is now at hand.
    run(stray, {1}, out, 1 << 28);
    cl_int word = 0;
    check(clEnqueueReadBuffer(new_queue(), out, CL_TRUE, 0, sizeof word, &word, 0, nullptr, nullptr));
  }

  // The cause has been given, and the queue works again.
  void TearDown() override {
    EXPECT_THAT(messages, Contains(testing::AnyOf(HasSubstr("of argument 0"), HasSubstr("ILLEGAL_ADDRESS"))));
    const Memory fresh = zeros<cl_int>(1);
    run(stray, {1}, fresh, 0);
    EXPECT_EQ(clFinish(queue), CL_SUCCESS);
    EXPECT_THAT(read<cl_int>(fresh), ElementsAre(1));
  }

  std::vector<std::string> messages;
  Memory out;
  Kernel stray;
};

TEST_F(FailedLaunch, FailsTheNextFinish) {
  check(try_launch(queue, stray, {1}));
  EXPECT_EQ(clFinish(queue), CL_OUT_OF_RESOURCES);
}

TEST_F(FailedLaunch, FailsTheNextBlockingReadOfAnyBuffer) {
  launch_and_let_fail();
  cl_int word = 0;
  EXPECT_EQ(clEnqueueReadBuffer(queue, zeros<cl_int>(1), CL_TRUE, 0, sizeof word, &word, 0, nullptr, nullptr),
            CL_OUT_OF_RESOURCES);
}

TEST_F(FailedLaunch, FailsTheWaitForALaterCommandOutOfOrder) {
  queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  launch_and_let_fail();
  EXPECT_EQ(clWaitForEvents(1, marker(queue).list()), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

TEST_F(FailedLaunch, ShowsInThePolledStatusOfALaterCommandAndInTheFinishAfterThat) {
  launch_and_let_fail();
  const Event later = marker(queue);
  EXPECT_TRUE(eventually([&] { return status_of(later) < 0; }));
  EXPECT_EQ(clFinish(queue), CL_OUT_OF_RESOURCES);
}

TEST_F(FailedLaunch, ReachesTheCallbackEvenIfItsQueueIsNeverWaitedFor) {
  launch_and_let_fail();
  queue = new_queue();
}

TEST_F(FailedLaunch, FailsTheFinishOfAnotherQueueThatWaitedForIt) {
  const Queue first = new_queue();
  barrier(queue, {launch(first, stray, {1})});
  EXPECT_EQ(clFinish(queue), CL_OUT_OF_RESOURCES);
}

}  // namespace
}  // namespace heddle::robustness
