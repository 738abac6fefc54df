// Events, their callbacks, and the lifetimes of queues.
#include <atomic>
#include <thread>

#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using Events = Fixture;
using testing::ElementsAre;

void note_status(cl_event /*event*/, cl_int status, void* slot) { *static_cast<std::atomic<cl_int>*>(slot) = status; }
constexpr cl_int not_called = 99;

TEST_F(Events, AnEventDescribesItsCommand) {
  const Event gate = user_event(), waiting = barrier(queue, {gate});
  EXPECT_EQ(status_of(gate), CL_SUBMITTED);
  EXPECT_EQ(info<cl_command_type>(clGetEventInfo, gate, CL_EVENT_COMMAND_TYPE), cl_command_type{CL_COMMAND_USER});
  EXPECT_EQ(info<cl_command_queue>(clGetEventInfo, gate, CL_EVENT_COMMAND_QUEUE), nullptr);
  EXPECT_EQ(info<cl_command_type>(clGetEventInfo, waiting, CL_EVENT_COMMAND_TYPE), cl_command_type{CL_COMMAND_BARRIER});
  EXPECT_EQ(info<cl_command_queue>(clGetEventInfo, waiting, CL_EVENT_COMMAND_QUEUE), queue);
  EXPECT_EQ(info<cl_context>(clGetEventInfo, waiting, CL_EVENT_CONTEXT), context);
  complete(gate);
  wait(waiting);
}

TEST_F(Events, ProfilingNeedsAProfilingQueueAndACompleteCommand) {
  const Event gate = user_event(), plain = marker(queue);
  const Event profiled = marker(new_queue(CL_QUEUE_PROFILING_ENABLE), {gate});
  const auto ask = [](cl_event event) {
    cl_ulong time = 0;
    return clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr);
  };
  EXPECT_EQ(ask(profiled), CL_PROFILING_INFO_NOT_AVAILABLE);
  complete(gate);
  wait(profiled);
  wait(plain);
  EXPECT_EQ(ask(profiled), CL_SUCCESS);
  EXPECT_EQ(ask(plain), CL_PROFILING_INFO_NOT_AVAILABLE);
  EXPECT_EQ(ask(gate), CL_PROFILING_INFO_NOT_AVAILABLE);
}

TEST_F(Events, EachCallbackIsGivenTheStatusItAskedForEvenIfRegisteredLate) {
  const Kernel k = kernel("kernel void k() {}");
  for (const bool late : {false, true}) {
    const Event gate = user_event(), event = launch(queue, k, {1}, {gate});
    std::atomic<cl_int> seen[] = {not_called, not_called, not_called};
    if (late) {
      complete(gate);
      wait(event);
    }
    for (const cl_int status : {CL_COMPLETE, CL_RUNNING, CL_SUBMITTED})
      check(clSetEventCallback(event, status, note_status, &seen[status]));
    if (!late) complete(gate);
    check(clFlush(queue));
    for (const cl_int status : {CL_COMPLETE, CL_RUNNING, CL_SUBMITTED})
      EXPECT_TRUE(eventually([&] { return seen[status] == status; })) << status;
  }
}

TEST_F(Events, CallbacksHearOfFailure) {
  const Event gate = user_event(), waiting = marker(queue, {gate});
  std::atomic<cl_int> of_gate = not_called, of_command = not_called;
  check(clSetEventCallback(gate, CL_COMPLETE, note_status, &of_gate));
  check(clSetEventCallback(waiting, CL_COMPLETE, note_status, &of_command));
  check(clSetUserEventStatus(gate, -77));
  ASSERT_TRUE(eventually([&] { return of_gate != not_called && of_command != not_called; }));
  EXPECT_EQ(of_gate, -77);
  EXPECT_LT(of_command, 0);
}

// Each link's callback releases its own event, and enqueues the next.
struct Chain {
  cl_command_queue queue;
  cl_kernel kernel;
  cl_event finished;
  int links_left;

  static void next(cl_event event, cl_int /*status*/, void* self) {
    Chain& chain = *static_cast<Chain*>(self);
    check(clReleaseEvent(event));
    if (chain.links_left-- == 0) return complete(chain.finished);
    check(try_launch(chain.queue, chain.kernel, {1}, {}, &event));
    check(clFlush(chain.queue));
    check(clSetEventCallback(event, CL_COMPLETE, next, self));
  }
};

TEST_F(Events, CallbacksMayEnqueueCommandsAndReleaseTheirEvent) {
  const Kernel count = kernel("kernel void k(global int* n) { ++*n; }");
  const Memory total = zeros<cl_int>(1);
  set_arguments(count, total);
  const Event finished = user_event();
  Chain chain{queue, count, finished, 50};
  cl_event first = clCreateUserEvent(context, Checked());
  check(clSetEventCallback(first, CL_COMPLETE, Chain::next, &chain));
  complete(first);
  wait(finished);
  EXPECT_THAT(read<cl_int>(total), ElementsAre(50));
}

TEST_F(Events, WorkOutlivesTheReleaseOfEverythingThatMadeIt) {
  const Event gate = user_event();
  const Memory out = zeros<cl_int>(2);
  Event done;
  {
    const Kernel twice =
        kernel("kernel void k(global int* to, global int* from) { vstore2(2 * vload2(0, from), 0, to); }");
    const Memory in = buffer<cl_int>({3, 4});
    set_arguments(twice, out, in);
    done = launch(new_queue(), twice, {1}, {gate});
  }
  context = nullptr;
  complete(gate);
  EXPECT_TRUE(eventually([&] { return status_of(done) == CL_COMPLETE; }));
  EXPECT_THAT(read<cl_int>(out), ElementsAre(6, 8));
}

TEST_F(Events, ThreadsMayShareAQueueAndAKernel) {
  const Kernel count = kernel("kernel void k(global int* n) { ++*n; }");
  const Memory total = zeros<cl_int>(1);
  set_arguments(count, total);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads)
    thread = std::jthread([&] {
      for (int i = 0; i < 25; ++i) {
        check(try_launch(queue, count, {1}));
        wait(launch(queue, count, {1}));
      }
    });
  threads.clear();
  EXPECT_THAT(read<cl_int>(total), ElementsAre(200));
}

TEST_F(Events, TheCallsOfOpenCl1StillWork) {
  const Queue old = clCreateCommandQueue(context, device(), 0, Checked());
  const Kernel count = kernel("kernel void k(global int* n) { *n += get_global_size(0); }");
  const Memory total = zeros<cl_int>(1);
  const Event gate = user_event();
  Event last;
  set_arguments(count, total);
  check(clEnqueueWaitForEvents(old, 1, gate.list()));
  check(clEnqueueTask(old, count, 0, nullptr, nullptr));
  check(clEnqueueBarrier(old));
  check(clEnqueueMarker(old, last.out()));
  EXPECT_GT(status_of(last), CL_COMPLETE);
  complete(gate);
  wait(last);
  EXPECT_THAT(read<cl_int>(total), ElementsAre(1));
}

}  // namespace
}  // namespace heddle::conformance
