// What a program can observe of the order of commands, however a platform overlaps them.
#include <cstring>
#include <thread>

#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using testing::Each;
using testing::ElementsAre;

class Ordering : public Fixture {
 public:
  // `slow` takes long enough for a wrongly overlapped command to overtake it.
  const Program program = build(R"(
    kernel void set(global int* v, int n) { v[get_global_id(0)] = n; }
    kernel void append(global int* v, int digit) { *v = *v * 10 + digit; }
    kernel void slow(global int* to, global const int* from, int rounds) {
      uint x = 1;
      for (int i = 0; i < rounds; i++) x = x * 3 + (x >> 7);
      *to = x == 0 ? 0 : *from;
    })");
  static constexpr cl_int rounds = 50000;

  template <class... Arguments>
  Event start(cl_command_queue on, const char* name, const std::vector<cl_event>& waits,
              const Arguments&... arguments) {
    const Kernel k = kernel_of(program, name);
    set_arguments(k, arguments...);
    Event event = launch(on, k, {1}, waits);
    check(clFlush(on));
    return event;
  }
  // Gives a command that should be held back the time to run.
  static void linger() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }
};

TEST_F(Ordering, AWriteFollowsAnEarlierReadOfTheSameBuffer) {
  const Memory from = buffer<cl_int>({5}), to = zeros<cl_int>(1);
  start(queue, "slow", {}, to, from, rounds);
  start(queue, "set", {}, from, 6);
  EXPECT_THAT(read<cl_int>(to), ElementsAre(5));
}

TEST_F(Ordering, HostMemoryCarriesDataFromAReadToAWrite) {
  const Memory from = buffer<cl_int>({5}), a = zeros<cl_int>(1), b = zeros<cl_int>(1);
  cl_int host = -1;
  start(queue, "slow", {}, a, from, rounds);
  check(clEnqueueReadBuffer(queue, a, CL_FALSE, 0, sizeof host, &host, 0, nullptr, nullptr));
  check(clEnqueueWriteBuffer(queue, b, CL_FALSE, 0, sizeof host, &host, 0, nullptr, nullptr));
  EXPECT_THAT(read<cl_int>(b), ElementsAre(5));
}

TEST_F(Ordering, AWaitListHoldsBackUnrelatedLaterCommands) {
  const Memory a = zeros<cl_int>(1), b = zeros<cl_int>(1);
  const Event gate = user_event();
  cl_int host = 1;
  start(queue, "set", {gate}, a, 1);
  check(clEnqueueWriteBuffer(queue, b, CL_FALSE, 0, sizeof host, &host, 0, nullptr, nullptr));
  const Event last = start(queue, "append", {}, b, 3);
  linger();
  EXPECT_GT(status_of(last), CL_RUNNING);
  host = 2;
  complete(gate);
  EXPECT_THAT(read<cl_int>(b), ElementsAre(23));
}

TEST_F(Ordering, EnqueueOrderMeansNothingBetweenQueuesOrInAnOutOfOrderQueue) {
  const Queue unordered = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), second = new_queue();
  for (const auto& [early, late] :
       {std::pair(queue.get(), second.get()), std::pair(unordered.get(), unordered.get())}) {
    const Memory digits = zeros<cl_int>(1);
    const Event gate = user_event();
    const Event consumer = start(early, "append", {gate}, digits, 2);
    const Event producer = start(late, "append", {}, digits, 1);
    EXPECT_TRUE(eventually([&] { return status_of(producer) == CL_COMPLETE; }));
    complete(gate);
    wait(consumer);
    EXPECT_THAT(read<cl_int>(digits), ElementsAre(12));
  }
}

TEST_F(Ordering, InAnOutOfOrderQueueABarrierHoldsLaterCommandsAndAMarkerDoesNot) {
  const Queue unordered = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const Memory digits = zeros<cl_int>(1);
  const Event gate = user_event();
  start(unordered, "append", {gate}, digits, 2);
  const Event all_so_far = marker(unordered);
  const Event free = start(unordered, "append", {}, digits, 1);
  EXPECT_TRUE(eventually([&] { return status_of(free) == CL_COMPLETE; }));
  barrier(unordered);
  start(unordered, "append", {}, digits, 3);
  linger();
  EXPECT_GT(status_of(all_so_far), CL_COMPLETE);
  complete(gate);
  check(clFinish(unordered));
  EXPECT_THAT(read<cl_int>(digits), ElementsAre(123));
}

TEST_F(Ordering, AGuardedStoreLeavesTheOtherBytesOfAWriteOnlyBuffer) {
  const Memory values = buffer<cl_int>({1, 2, 3, 4}, CL_MEM_WRITE_ONLY);
  run(kernel("kernel void k(global int* v) { if (get_global_id(0) & 1) v[get_global_id(0)] = 0; }"), {4}, values);
  EXPECT_THAT(read<cl_int>(values), ElementsAre(1, 0, 3, 0));
}

TEST_F(Ordering, AWriteThroughConstOrAnEscapedPointerIsStillAWrite) {
  const Memory a = zeros<cl_int>(1), b = zeros<cl_int>(1), copy = zeros<cl_int>(2);
  run(kernel(R"(kernel void k(global const int* a, global int* b, int which) {
        global int* volatile table[2] = {0, b};
        *(global int*)a = 3;
        *table[which] = 4;
      })"),
      {1}, a, b, 1);
  check(clEnqueueCopyBuffer(queue, a, copy, 0, 0, sizeof(cl_int), 0, nullptr, nullptr));
  check(clEnqueueCopyBuffer(queue, b, copy, 0, sizeof(cl_int), sizeof(cl_int), 0, nullptr, nullptr));
  EXPECT_THAT(read<cl_int>(copy), ElementsAre(3, 4));
}

TEST_F(Ordering, ArgumentsMayAlias) {
  const Memory values = zeros<cl_int>(40);
  run(kernel("kernel void k(global int* a, global int* b) { size_t i = get_global_id(0); a[i] = 1; b[i] += 2; a[i] *= "
             "3; }"),
      {40}, values, values);
  EXPECT_THAT(read<cl_int>(values), Each(9));
}

TEST_F(Ordering, ProgramScopeVariablesOrderKernelsThatShareNoBuffer) {
  SKIP_WITHOUT("__opencl_c_program_scope_global_variables");
  const Program stateful = build(R"(
    global int state = 1;
    kernel void step(int digit) { state = state * 10 + digit; }
    kernel void get(global int* out) { *out = state; })",
                                 "-cl-std=CL3.0");
  const Memory out = zeros<cl_int>(1);
  for (const cl_int digit : {2, 3, 4}) run(kernel_of(stateful, "step"), {1}, digit);
  run(kernel_of(stateful, "get"), {1}, out);
  EXPECT_THAT(read<cl_int>(out), ElementsAre(1234));
}

TEST_F(Ordering, ANativeKernelSeesEarlierCommandsAndIsSeenByLaterOnes) {
  if ((device_info<cl_bitfield>(CL_DEVICE_EXECUTION_CAPABILITIES) & CL_EXEC_NATIVE_KERNEL) == 0) GTEST_SKIP();
  const Memory from = buffer<cl_int>({5}), a = zeros<cl_int>(1), b = zeros<cl_int>(1);
  struct Arguments {
    void* buffer;
    cl_int* host;
  };
  cl_int host = 0;
  Arguments arguments{a.get(), &host};
  const void* place = static_cast<const void*>(&arguments.buffer);
  const auto native = [](void* block) {
    const auto [buffer, to] = *static_cast<Arguments*>(block);
    *to = (*static_cast<cl_int*>(buffer))++;
  };
  start(queue, "slow", {}, a, from, rounds);
  check(clEnqueueNativeKernel(queue, native, &arguments, sizeof arguments, 1, a.list(), &place, 0, nullptr, nullptr));
  arguments = {};
  check(clEnqueueWriteBuffer(queue, b, CL_FALSE, 0, sizeof host, &host, 0, nullptr, nullptr));
  start(queue, "append", {}, a, 7);
  EXPECT_THAT(read<cl_int>(b), ElementsAre(5));
  EXPECT_THAT(read<cl_int>(a), ElementsAre(67));
}

TEST_F(Ordering, AnEventCompletesAndABlockingCallReturnsOnlyAfterAllEarlierCommands) {
  const Memory from = buffer<cl_int>({5}), to = zeros<cl_int>(1), unrelated = zeros<cl_int>(1);
  Event earlier = start(queue, "slow", {}, to, from, rounds);
  wait(start(queue, "set", {}, unrelated, 1));
  EXPECT_EQ(status_of(earlier), CL_COMPLETE);
  earlier = start(queue, "slow", {}, to, from, rounds);
  read<cl_int>(unrelated);
  EXPECT_EQ(status_of(earlier), CL_COMPLETE);
}

TEST_F(Ordering, PrintfOutputComesInQueueOrderByTheTimeOfClFinish) {
  const Kernel print = kernel(R"(kernel void k(int rounds, int n) {
    uint x = 1;
    for (int i = 0; i < rounds; i++) x = x * 3 + (x >> 7);
    printf("%v2d;", (int2)(n, x != 0));
  })");
  testing::internal::CaptureStdout();
  for (cl_int n = 0; n < 3; ++n) run(print, {1}, n == 0 ? rounds : 0, n);
  check(clFinish(queue));
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "0,1;1,1;2,1;");
}

TEST_F(Ordering, ProfiledCommandsOfAnInOrderQueueDoNotOverlap) {
  const Queue profiled = new_queue(CL_QUEUE_PROFILING_ENABLE);
  const Memory from = buffer<cl_int>({5}), a = zeros<cl_int>(1), b = zeros<cl_int>(1);
  const Event events[] = {start(profiled, "slow", {}, a, from, rounds), start(profiled, "slow", {}, b, from, rounds)};
  check(clFinish(profiled));
  const auto time = [&](size_t i, int name) { return info<cl_ulong>(clGetEventProfilingInfo, events[i], name); };
  EXPECT_LE(time(0, CL_PROFILING_COMMAND_QUEUED), time(0, CL_PROFILING_COMMAND_SUBMIT));
  EXPECT_LE(time(0, CL_PROFILING_COMMAND_SUBMIT), time(0, CL_PROFILING_COMMAND_START));
  EXPECT_LT(time(0, CL_PROFILING_COMMAND_START), time(0, CL_PROFILING_COMMAND_END));
  EXPECT_LE(time(0, CL_PROFILING_COMMAND_END), time(1, CL_PROFILING_COMMAND_START));
}

TEST_F(Ordering, AFailedUserEventTerminatesWhatDependsOnIt) {
  const Queue second = new_queue(), third = new_queue();
  const Memory digits = zeros<cl_int>(1);
  const Event gate = user_event();
  const Event direct = start(second, "append", {gate}, digits, 1);
  const Event indirect = start(third, "append", {direct}, digits, 2);
  check(clSetUserEventStatus(gate, -99));
  EXPECT_EQ(status_of(gate), -99);
  for (const Event* event : {&direct, &indirect}) {
    EXPECT_EQ(clWaitForEvents(1, event->list()), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EXPECT_LT(status_of(*event), 0);
  }
  cl_int value = -1;
  EXPECT_EQ(clEnqueueReadBuffer(second, digits, CL_TRUE, 0, sizeof value, &value, 1, gate.list(), nullptr),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_THAT(read<cl_int>(digits), ElementsAre(0));
}

TEST_F(Ordering, AProgramMayEnqueueFarAheadOfAUserEvent) {
  constexpr cl_int launches = 20000;
  const Memory values = zeros<cl_int>(1);
  const Event gate = user_event();
  barrier(queue, {gate});
  for (cl_int i = 1; i <= launches; ++i)
    check(clEnqueueFillBuffer(queue, values, &i, sizeof i, 0, sizeof i, 0, nullptr, nullptr));
  complete(gate);
  EXPECT_THAT(read<cl_int>(values), ElementsAre(launches));
}

}  // namespace
}  // namespace heddle::conformance
