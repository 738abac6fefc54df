// A platform is a guest in the program's process. Most of these tests run in a fresh one.
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cfenv>
#include <csignal>
#include <thread>

#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using testing::ExitedWithCode;

constexpr int own_status = 42;

// Counts work-items. It is never destroyed, so that it leaves its objects and its work to the exit.
class Counter : public Fixture {
 public:
  static Counter& get() {
    static Counter* const counter = new Counter;
    return *counter;
  }
  void add(size_t items) const {
    run(count, {items}, total);
    check(clFlush(queue));
  }
  cl_int sum() const { return read<cl_int>(total).front(); }

  Kernel count = kernel("kernel void k(global int* n) { atomic_inc(n); }");
  Memory total = zeros<cl_int>(1);

 private:
  void TestBody() override {}
};

[[noreturn]] void exit_if(bool right) { std::exit(right ? own_status : 1); }

TEST(HostProcess, AnExitHandlerRegisteredFirstCanStillBuildAndRun) {
  const auto program = [] {
    std::atexit([] {
      Counter& counter = Counter::get();
      counter.count = counter.kernel("kernel void k(global int* n) { atomic_add(n, 10); }");
      counter.add(4);
      _exit(counter.sum() == 42 ? own_status : 1);
    });
    Counter::get().add(2);
    std::exit(0);
  };
  EXPECT_EXIT(program(), ExitedWithCode(own_status), "");
}

TEST(HostProcess, ExitIsCleanWithWorkRunningOrHeldForever) {
  const auto program = [] {
    const Counter& counter = Counter::get();
    for (size_t i = 1; i < 40; ++i) counter.add(100 * i);
    barrier(counter.queue, {counter.user_event()});
    counter.add(1);
    std::exit(own_status);
  };
  EXPECT_EXIT(program(), ExitedWithCode(own_status), "");
}

TEST(HostProcess, AForkedChildExitsAndTheParentGoesOn) {
  const auto program = [] {
    const Counter& counter = Counter::get();
    for (int i = 0; i < 20; ++i) counter.add(64);
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      std::exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    counter.add(1);
    exit_if(status == 0 && counter.sum() == 20 * 64 + 1);
  };
  EXPECT_EXIT(program(), ExitedWithCode(own_status), "");
}

TEST(HostProcess, SignalHandlersAreLeftAlone) {
  const auto program = [] {
    const auto handlers = [] {
      return tabulate<sighandler_t>(SIGSYS, [](size_t i) {
        struct sigaction action{};
        sigaction(static_cast<int>(i) + 1, nullptr, &action);
        return action.sa_handler;
      });
    };
    const auto before = handlers();
    Counter::get().add(8);
    exit_if(Counter::get().sum() == 8 && handlers() == before);
  };
  EXPECT_EXIT(program(), ExitedWithCode(own_status), "");
}

TEST(HostProcess, KernelsIgnoreAndKeepTheProgramsRoundingMode) {
  const auto program = [] {
    std::fesetround(FE_UPWARD);
    const Counter& counter = Counter::get();
    const Memory value = counter.buffer<cl_float>({1});
    counter.run(counter.kernel("kernel void k(global float* v) { *v += 0x1p-30f; }"), {1}, value);
    exit_if(counter.read<cl_float>(value).front() == 1 && std::fegetround() == FE_UPWARD);
  };
  EXPECT_EXIT(program(), ExitedWithCode(own_status), "");
}

TEST(HostProcess, ThreadsComeToRestWhileACommandIsHeldAndAwaited) {
  const auto program = [] {
    const Counter& counter = Counter::get();
    for (int i = 0; i < 20; ++i) counter.add(1 << 16);
    const Event gate = counter.user_event();
    barrier(counter.queue, {gate});
    std::thread waiter([&] { counter.sum(); });
    const auto time_on = [](clockid_t clock) {
      timespec time{};
      clock_gettime(clock, &time);
      return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
    };
    // The process's clock is read within this thread's readings, so it gains on them only if another thread runs.
    const bool has_rested = eventually([&] {
      const auto own = time_on(CLOCK_THREAD_CPUTIME_ID), all = time_on(CLOCK_PROCESS_CPUTIME_ID);
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      const auto all_since = time_on(CLOCK_PROCESS_CPUTIME_ID) - all;
      return all_since <= time_on(CLOCK_THREAD_CPUTIME_ID) - own;
    });
    complete(gate);
    waiter.join();
    exit_if(has_rested);
  };
  EXPECT_EXIT(program(), ExitedWithCode(own_status), "");
}

TEST(HostProcess, MemoryStaysFlatOverManyLaunchesEventsAndBuffers) {
  const auto program = [] {
    const Counter& counter = Counter::get();
    const auto heap_after = [&](int batches) {
      for (int batch = 0; batch < batches; ++batch) {
        const Memory temporary = counter.zeros<cl_int>(256);
        set_arguments(counter.count, temporary);
        for (int i = 0; i < 50; ++i) launch(counter.queue, counter.count, {1});
        check(clFinish(counter.queue));
      }
      return mallinfo2().uordblks;
    };
    // A leak shows in every round. A platform's stocks of free blocks grow too, but not for long.
    bool is_flat = false;
    for (size_t round = 0, before = heap_after(20); round < 10 && !is_flat; ++round) {
      const size_t after = heap_after(200);
      is_flat = after < before + size_t{200} * 50 * 16;  // Under the smallest leak that each launch could have.
      before = after;
    }
    exit_if(is_flat);
  };
  EXPECT_EXIT(program(), ExitedWithCode(own_status), "");
}

}  // namespace
}  // namespace heddle::conformance
