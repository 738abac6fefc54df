// What launches and transfers cost on a GPU, in the stand-in driver's own counts of calls and bytes.
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "tests/rigs/process.h"
#include "tests/rigs/stencil.h"

namespace heddle::platform {
namespace {

using runtime::Handle;
using runtime::State;
using Bytes = std::vector<std::byte>;

std::uint64_t count_of(const char* what) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  return reinterpret_cast<std::uint64_t (*)(const char*)>(dlsym(driver, "cuStandinCount"))(what);
}

std::uint64_t count_during(const char* what, const std::function<void()>& action) {
  const std::uint64_t before = count_of(what);
  action();
  return count_of(what) - before;
}

// The order of its steps shows in its value.
class Counter {
 public:
  static const TestCode& code() {
    static const TestCode made("kernel void step_on(global uint* value, uint add) { *value = 3 * *value + add; }");
    return made;
  }

  runtime::WorkPtr step(std::uint32_t add) const {
    return launch_of(*program_, {}, {Slice{{*value_, 0}, value_->size()}, std::int64_t{add}});
  }
  void expect_step(std::uint32_t add) { expected_ = 3 * expected_ + add; }
  Ref<runtime::Task> submit(std::uint32_t add) {
    expect_step(add);
    return queue.submit(step(add));
  }

  // Until it has been timed as brief, which a busy machine may put off.
  void warm_up() {
    for (int tries = 0; tries < 1000; ++tries)
      if (count_during("cuEventElapsedTime", [&] { runtime().wait(*submit(0)); }) == 0) return;
  }

  // False if it cannot be read.
  bool check() const {
    std::uint32_t value = 0;
    if (runtime().wait(*queue.submit(copy({*value_, 0}, Location(&value), sizeof value))) == State::failed)
      return false;
    EXPECT_EQ(value, expected_);
    return true;
  }

  const TestQueue queue = TestQueue(runtime(), devices().front().workers);

 private:
  std::uint32_t expected_ = 0;
  Ref<Handle> value_ = Handle::allocate_copy(Bytes(sizeof expected_));
  Ref<Program> program_ = code().program();
};

// Kernels are then brief however slow the interpreter is, but give no results.
constexpr std::pair idle{"STANDIN_IDLE", "1"};

class Lean : public testing::Test {
 protected:
  void SetUp() override { Counter::code(); }

  static void on_gpu(const std::function<void()>& body, Environment environment = {}) {
    environment.insert({{"HEDDLE_DEVICES", "cuda"}, {"STANDIN_LATENCY_US", "0"}});
    in_new_process(environment, body);
  }
};

TEST_F(Lean, ADependentStreamMakesAboutOneCallALaunch) {
  on_gpu(
      [] {
        constexpr std::uint32_t launches = 10'000;
        Counter counter;
        counter.warm_up();
        const std::uint64_t calls = count_during("calls", [&] {
          for (std::uint32_t launch = 0; launch < launches; ++launch) counter.submit(launch);
          counter.queue.finish();
        });
        EXPECT_LT(calls, launches * 1.2);
        EXPECT_EQ(count_of("cuGraphLaunch"), 0);
      },
      {idle});
}

TEST_F(Lean, ALaunchIsIssuedBeforeItsSubmissionReturnsAndLeavesTheThreadNoContext) {
  on_gpu([] {
    Counter counter;
    std::uint64_t issued = 0;
    // On a busy machine a burst may end late, and the next launch is then timed on another thread.
    for (int tries = 0; tries < 20 && issued == 0; ++tries) {
      counter.warm_up();
      issued = count_during("launches with no context", [&] { counter.submit(1); });
      counter.queue.finish();
    }
    EXPECT_EQ(issued, 1);
    void* context = &counter;
    reinterpret_cast<int (*)(void**)>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxGetCurrent"))(&context);
    EXPECT_EQ(context, nullptr);
  });
}

TEST_F(Lean, ALaunchThatNobodyWaitsForEnds) {
  on_gpu([] {
    Counter counter;
    counter.warm_up();
    for (int round = 0; round < 8; ++round) {
      Ref<runtime::Task> last;
      // The later rounds match the first, and the last stops short of it.
      for (std::uint32_t launch = 0; launch < (round == 7 ? 3U : 6U); ++launch) last = counter.submit(launch);
      while (last->state() != State::complete) std::this_thread::yield();
    }
    EXPECT_TRUE(counter.check());
  });
}

void replay(Counter& counter, std::uint32_t length, int times, bool finishes_each) {
  runtime::Recording recording;
  for (std::uint32_t step = 0; step < length; ++step) recording.add(counter.step(step));
  recording.close();
  for (int time = 0; time < times; ++time) {
    for (std::uint32_t step = 0; step < length; ++step) counter.expect_step(step);
    runtime().replay(*counter.queue, recording, {}, false);
    if (finishes_each) counter.queue.finish();
  }
  counter.queue.finish();
}

TEST_F(Lean, AReplayBecomesAGraph) {
  on_gpu(
      [] {
        Counter counter;
        counter.warm_up();
        EXPECT_LT(count_during("cuLaunchKernel", [&] { replay(counter, 100, 200, true); }), 100 * 200 / 2);
      },
      {idle});
  on_gpu([] {
    Counter counter;
    counter.warm_up();
    replay(counter, 10, 100, true);
    EXPECT_GT(count_of("cuGraphLaunch"), 0);
    EXPECT_TRUE(counter.check());
  });
}

TEST_F(Lean, SequencesThatPartWaysRunAsTheyWereGiven) {
  on_gpu([] {
    std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): the same sequences every time.
    std::array<Counter, 2> counters;
    for (Counter& counter : counters) counter.warm_up();
    for (int round = 0; round < 600; ++round) {
      Counter& counter = counters[random() % 2];
      const auto length = static_cast<std::uint32_t>(4 + random() % 3);
      const auto odd_one = random() % 12;
      for (std::uint32_t step = 0; step < length; ++step) counter.submit(step == odd_one ? 99 : step);
      if (random() % 8 == 0) runtime().flush();
      if (random() % 4 != 0) counter.queue.finish();
      if (random() % 16 == 0) EXPECT_TRUE(counter.check());
    }
    EXPECT_GT(count_of("cuGraphLaunch"), 0);
    for (const Counter& counter : counters) EXPECT_TRUE(counter.check());
  });
}

// Of two chains of slow kernels.
void expect_kernels_at_once(std::uint64_t expected, std::size_t queue_count, std::uint64_t items,
                            runtime::QueueOptions options = {}) {
  static const TestCode code(R"(kernel void count(global uint* to, uint n) {
                                  if (get_global_id(0) == 0) for (uint i = 0; i < n; ++i) *to = *to * *to + i;
                                })");
  in_new_process({{"HEDDLE_DEVICES", "cuda"}, {"HEDDLE_SPLIT", "never"}, {"STANDIN_SPEED", "500K"}}, [&] {
    const Ref<Program> program = code.program();
    const std::array handles{Handle::allocate_copy(Bytes(4)), Handle::allocate_copy(Bytes(4))};
    const auto queues = std::array{TestQueue(runtime(), devices().front().workers, options),
                                   TestQueue(runtime(), devices().front().workers, options)};
    for (std::size_t launch = 0; launch < 6; ++launch)
      queues[launch / 3 % queue_count].submit(launch_of(*program, {{items, 1, 1}, {32, 1, 1}},
                                                        {Slice{{*handles[launch / 3], 0}, 4}, std::int64_t{10'000}}));
    for (const TestQueue& queue : queues) queue.finish();
    EXPECT_EQ(count_of("kernels at once"), expected);
  });
}

constexpr std::uint64_t items_that_fill_it = 2048;

TEST_F(Lean, TheKernelsOfTwoQueuesRunAtOnce) { expect_kernels_at_once(2, 2, items_that_fill_it); }

TEST_F(Lean, IndependentKernelsOfOneQueueRunAtOnceIfEachLeavesRoomAndNoneIsProfiled) {
  expect_kernels_at_once(2, 1, 32);
  expect_kernels_at_once(1, 1, items_that_fill_it);
  expect_kernels_at_once(1, 1, 32, {.timed = true});
}

TEST_F(Lean, ThreadsShareAGpu) {
  on_gpu([] {
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads) {
      thread = std::jthread([] {
        Counter counter;
        for (std::uint32_t launch = 1; launch < 2000; ++launch)
          if (const Ref<runtime::Task> task = counter.submit(launch % 5); launch % 35 == 0) runtime().wait(*task);
        EXPECT_TRUE(counter.check());
      });
    }
  });
}

TEST_F(Lean, OneErrorOfTheDriverLosesNoLaunch) {
  for (const char* function : {"cuLaunchKernel", "cuGraphCreate", "cuGraphAddKernelNode", "cuGraphInstantiateWithFlags",
                               "cuGraphLaunch", "cuEventRecord", "cuEventSynchronize", "cuCtxPushCurrent"}) {
    for (const char* occasion : {"1", "5", "2+"}) {
      if (occasion == std::string_view("2+") && !std::string_view(function).starts_with("cuGraph")) continue;
      SCOPED_TRACE(fmt::format("{} {}", function, occasion));
      on_gpu(
          [] {
            Counter counter;
            replay(counter, 8, 12, true);
            EXPECT_TRUE(counter.check());
          },
          {{"STANDIN_FAIL", fmt::format("{}:{}:999", function, occasion)}});
    }
  }
}

TEST_F(Lean, AFaultInABurstFailsIt) {
  on_gpu(
      [] {
        Counter counter;
        Ref<runtime::Task> last;
        runtime().wait(*counter.submit(0));
        for (std::uint32_t launch = 0; launch < 50; ++launch) last = counter.submit(launch);
        EXPECT_EQ(runtime().wait(*last), State::failed);
      },
      {{"STANDIN_FAIL", "kernel:40:700"}});
}

TEST_F(Lean, TheWholeMachineOffersWhatItsGpuHas) {
  on_gpu(
      [] {
        const Device& device = devices().front();
        EXPECT_EQ(device.memory_bytes, 48 << 20);
        EXPECT_EQ(device.max_allocation_bytes, 48 << 20);
        EXPECT_EQ(device.group_limits.local_bytes, 64 << 10);  // Turing's.
      },
      {{"HEDDLE_DEVICES", "machine"}, {"STANDIN_GPUS", "2"}, {"STANDIN_MEMORY", "32M,48M"}});
}

TEST_F(Lean, ProfiledLaunchesHaveTheDevicesTimesAndDoNotOverlap) {
  on_gpu([] {
    const Counter counter;
    const TestQueue queue(runtime(), devices().front().workers, {.timed = true});
    std::vector<Ref<runtime::Task>> tasks(50);
    for (Ref<runtime::Task>& task : tasks) task = queue.submit(counter.step(1));
    queue.finish();
    Clock::time_point free;
    for (const Ref<runtime::Task>& task : tasks) {
      const auto [queued, submitted, started, ended] = task->times();
      EXPECT_EQ(ended - started, task->job().device_time);
      EXPECT_TRUE(std::ranges::is_sorted(std::array{queued, submitted, started, ended, Clock::now()}));
      EXPECT_LE(std::exchange(free, ended), started);
    }
  });
}

TEST_F(Lean, AProfiledLaunchIsIssuedWhileTheOneBeforeItRuns) {
  on_gpu(
      [] {
        const Counter counter;
        const TestQueue queue(runtime(), devices().front().workers, {.timed = true});
        const Ref<runtime::Task> first = queue.submit(counter.step(1));
        queue.submit(counter.step(2));
        while (count_of("cuLaunchKernel") < 2) std::this_thread::yield();
        EXPECT_NE(first->state(), State::complete);
        queue.finish();
      },
      {{"STANDIN_SPEED", "30"}});
}

TEST_F(Lean, AResetOfTheGpuLosesOnlyWhatItAloneHeld) {
  on_gpu([] {
    Counter there;
    there.warm_up();
    reinterpret_cast<int (*)(int)>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuDevicePrimaryCtxReset_v2"))(0);
    const std::uint64_t launches = count_of("cuLaunchKernel");
    EXPECT_EQ(runtime().wait(*there.submit(1)), State::failed);
    Counter later;
    later.submit(5);
    EXPECT_TRUE(later.check());
    EXPECT_EQ(count_of("cuLaunchKernel"), launches);
  });
}

Bytes random_bytes(std::size_t count) {
  std::minstd_rand random(static_cast<std::uint32_t>(count));
  Bytes bytes(count);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

TEST_F(Lean, AWriteAndAReadGoStraightToTheGpuAndBack) {
  on_gpu([] {
    const TestQueue queue(runtime(), devices().front().workers);
    const Bytes written = random_bytes((40 << 20) + 3);
    const Ref<Handle> buffer = Handle::allocate(written.size());
    std::fill_n(buffer->host(), buffer->size(), std::byte{7});
    runtime().wait(*queue.submit(copy(Location(written.data()), {*buffer, 0}, written.size())));
    EXPECT_EQ(count_of("bytes to devices"), written.size());
    Bytes read(written.size());
    runtime().wait(*queue.submit(copy({*buffer, 0}, Location(read.data()), read.size())));
    EXPECT_EQ(count_of("bytes to the host"), written.size());
    EXPECT_TRUE(read == written);
    EXPECT_EQ(std::count(buffer->host(), buffer->host() + buffer->size(), std::byte{7}), buffer->size());
  });
}

TEST_F(Lean, PinnedMemoryIsNotStaged) {
  on_gpu([] {
    const TestQueue queue(runtime(), devices().front().workers);
    const Bytes written = random_bytes(1 << 20);
    const Ref<Handle> pinned = Handle::allocate_copy(written);
    const Ref<Handle> buffer = Handle::allocate(written.size());
    std::shared_ptr<const void> pin = pin_for_gpus(*pinned);
    queue.submit(copy(Location(pinned->host() + 1), {*buffer, 0}, written.size() - 1));
    runtime().wait(*queue.submit(copy({*buffer, 0}, Location(pinned->host()), written.size() - 1)));
    EXPECT_EQ(count_of("bytes of registered memory"), 2 * (written.size() - 1));
    EXPECT_TRUE(std::equal(written.begin() + 1, written.end(), pinned->host()));
    EXPECT_EQ(count_during("cuMemHostUnregister", [&] { pin.reset(); }), 1);
  });
}

void copy_by_loop(const Bytes& from, const Box& from_box, std::size_t from_offset, Bytes& to, const Box& to_box,
                  std::size_t to_offset, BoxSize size) {
  for (std::size_t z = 0; z < size[2]; ++z)
    for (std::size_t y = 0; y < size[1]; ++y)
      std::copy_n(&from[from_offset + z * from_box.slice_pitch + y * from_box.row_pitch], size[0],
                  &to[to_offset + z * to_box.slice_pitch + y * to_box.row_pitch]);
}

TEST_F(Lean, ARectangleMovesOnlyItsOwnBytes) {
  for (const BoxSize size : {BoxSize{4, 4096, 1}, {7, 1, 300}, {33, 50, 9}, {600'000, 3, 2}, {1000, 1500, 2}}) {
    SCOPED_TRACE(size[0]);
    on_gpu([&] {
      const TestQueue queue(runtime(), devices().front().workers);
      const auto box = [&](Location start, std::size_t gap) {
        return Box{start, size[0] + gap, (size[0] + gap) * (size[1] + 1)};
      };
      const std::size_t volume = size[0] * size[1] * size[2];
      Bytes model = random_bytes(box(Location(nullptr), 500).slice_pitch * size[2] + 100);
      Bytes second_model = model;
      const Ref<Handle> buffer = Handle::allocate(model.size());
      const Ref<Handle> second = Handle::allocate(model.size());
      for (const Ref<Handle>& each : {buffer, second})
        queue.submit(copy(Location(model.data()), {*each, 0}, model.size()));
      queue.finish();
      const auto run = [&](const Box& from, const Box& to) { runtime().wait(*queue.submit(copy(from, to, size))); };

      Bytes host = random_bytes(model.size() + 1);
      const Box on_host = box(Location(host.data()), 3);
      const Box in_buffer = box({*buffer, 11}, 500);
      const Box in_second = box({*second, 5}, 400);
      EXPECT_EQ(count_during("bytes to devices", [&] { run(on_host, in_buffer); }), volume);
      copy_by_loop(host, on_host, 0, model, in_buffer, 11, size);
      EXPECT_EQ(count_during("bytes within devices", [&] { run(box({*buffer, 0}, 500), in_second); }), volume);
      copy_by_loop(model, in_buffer, 0, second_model, in_second, 5, size);
      Bytes expected = host;
      run(box({*second, 2}, 400), on_host);
      copy_by_loop(second_model, in_second, 2, expected, on_host, 0, size);
      EXPECT_EQ(count_of("bytes to the host"), volume);
      EXPECT_TRUE(host == expected);

      host.resize(model.size());
      runtime().wait(*queue.submit(copy({*second, 0}, Location(host.data()), host.size())));
      EXPECT_TRUE(host == second_model);
    });
  }
}

TEST_F(Lean, ADirectTransferThatFailsIsMadeByWayOfTheHost) {
  for (const char* failure : {"cuMemcpyHtoDAsync:2:999", "cuMemcpyDtoHAsync:2:999", "cuMemAlloc:1+:2"}) {
    SCOPED_TRACE(failure);
    on_gpu(
        [] {
          const TestQueue queue(runtime(), devices().front().workers);
          const Bytes written = random_bytes(3 << 20);
          const Ref<Handle> buffer = Handle::allocate(written.size());
          Bytes read(written.size());
          queue.submit(copy(Location(written.data()), {*buffer, 0}, written.size()));
          runtime().wait(*queue.submit(copy({*buffer, 0}, Location(read.data()), read.size())));
          EXPECT_TRUE(read == written);
        },
        {{"STANDIN_FAIL", failure}});
  }
}

TEST_F(Lean, InlinePtxThatTheDriverRefusesFailsEachLaunchWithTheCause) {
  static const TestCode code(R"(kernel void k() { __asm__ volatile("frobnicate;"); })");
  on_gpu(
      [] {
        const Ref<Program> program = code.program();
        const TestQueue queue(runtime(), devices().front().workers);
        for (int launch = 0; launch < 2; ++launch) {
          const Ref<runtime::Task> task = queue.submit(launch_of(*program, {}, {}));
          ASSERT_EQ(runtime().wait(*task), State::failed);
          EXPECT_THAT(task->failure().message, testing::HasSubstr("frobnicate"));
        }
      },
      {{"HEDDLE_DEVICES", "machine"}});
}

TEST_F(Lean, AProgramsVariablesStayOnTheGpu) {
  static const TestCode code("global uint total = 5; kernel void k(global uint* out) { *out = total *= 3; }");
  on_gpu([] {
    const Ref<Program> program = code.program();
    const TestQueue queue(runtime(), devices().front().workers);
    const Ref<Handle> out = Handle::allocate(4);
    for (int launch = 0; launch < 4; ++launch) queue.submit(launch_of(*program, {}, {Slice{{*out, 0}, 4}}));
    std::uint32_t total = 0;
    runtime().wait(*queue.submit(copy({*out, 0}, Location(&total), 4)));
    EXPECT_EQ(total, 5 * 81);
    EXPECT_EQ(runtime().pipeline().statistics()[1].tasks, 4);
    EXPECT_EQ(count_of("bytes to devices"), 4);
  });
}

TEST_F(Lean, AKernelThatPrintsNothingDownloadsOneWord) {
  static const TestCode code(R"(kernel void quiet(int n) { if (n > 0) printf("%d", n); })");
  on_gpu([] {
    const TestQueue queue(runtime(), devices().front().workers);
    runtime().wait(*queue.submit(launch_of(*code.program(), {}, {std::int64_t{0}})));
    EXPECT_EQ(count_of("bytes to the host"), sizeof(std::uint64_t));
  });
}

}  // namespace
}  // namespace heddle::platform
