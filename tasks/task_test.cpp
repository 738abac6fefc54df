// Task types, failures and workers. A test of something that must happen waits for it, and so hangs if it does not.
#include <malloc.h>
#include <sys/wait.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <latch>
#include <thread>

#include "tasks/testing.h"

namespace heddle {
namespace {

// The classic mistakes do not compile, and their corrections do.
template <class Place>
constexpr bool names_a_node = requires(Place place, int* address) { device_memory(place, address, 1); };
static_assert(names_a_node<MemoryNode> && !names_a_node<MemoryKind> && !names_a_node<WorkerKind> && !names_a_node<int>);
template <class Parameter, class Seen>
constexpr bool arrives_as = requires(TaskType<Parameter> type, void (*function)(Seen)) { type.cpu(function); };
static_assert(arrives_as<Read<Ints>, std::span<const int>> && !arrives_as<Read<Ints>, std::span<int>>);
static_assert(arrives_as<Read<Matrix<int>>, MatrixView<const int>> && !arrives_as<Read<Matrix<int>>, MatrixView<int>>);
static_assert(arrives_as<Write<Variable<int>>, int&> && !arrives_as<Read<Variable<int>>, int&>);
static_assert(!std::invocable<DeviceView<int, 1>, int> && !std::convertible_to<DeviceView<int, 1>, std::span<int>>);
static_assert(!std::convertible_to<DeviceView<const int, 1>, DeviceView<int, 1>>);
static_assert(std::invocable<TaskType<Read<Ints>>, Vector<const int>>);
static_assert(!std::invocable<TaskType<Write<Ints>>, Vector<const int>>);
static_assert(!std::invocable<TaskType<Read<Ints>>, Vector<float>> && !std::invocable<TaskType<Read<Ints>>>);
static_assert(!std::invocable<TaskType<Reduction<Ints>>, Ints>);
static_assert(!std::constructible_from<Vector<const int>, std::vector<int>>);
static_assert(!std::constructible_from<Variable<const int>, int> && std::constructible_from<Variable<const int>, int&>);
template <class Held>
constexpr bool gives_a_view = requires(Held held) { *std::forward<Held>(held); };
static_assert(gives_a_view<Acquired<int, 1>&> && !gives_a_view<Acquired<int, 1>&&> && gives_a_view<Acquired<int, 0>&&>);
template <class Handle>
constexpr bool has_planes = requires(Handle data) { data.split(by_planes, 1); };
static_assert(has_planes<Block<int>> && !has_planes<Matrix<int>>);

TEST(Tasks, ValuesAreKeptUntilTheTaskHasRunAndNoLonger) {
  struct alignas(256) Wide {
    int value;
  };
  const auto shared = std::make_shared<int>(0);
  const auto type = TaskType<char, Wide, std::unique_ptr<int>, std::shared_ptr<int>>("values").cpu(
      [](char small, const Wide& wide, std::unique_ptr<int> only, const std::shared_ptr<int>& to) {
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(&wide) % alignof(Wide), 0U);
        *to = small + wide.value + *only;
      });
  type.run(1, {20}, std::make_unique<int>(300), shared);
  EXPECT_EQ(*shared, 321);
  EXPECT_EQ(shared.use_count(), 1);
}

TEST(Tasks, FinishedTasksHoldNoMemory) {
  const auto touch = TaskType<Write<Ints>>("touch").cpu([](std::span<int> x) { x[0] = 0; });
  const Ints data(1'000'000);
  std::size_t next = 0;
  const auto bytes_after = [&](std::size_t count) {
    for (const std::size_t end = next + count; next < end; ++next) touch(data.slice(next, next + 1));
    wait_all();
    return mallinfo2().uordblks;
  };
  // A leak shows in every round. The runtime's stocks of free blocks grow too, but not for long.
  bool is_flat = false;
  for (std::size_t round = 0, before = bytes_after(10'000); round < 9 && !is_flat; ++round) {
    const std::size_t after = bytes_after(100'000);
    is_flat = after <= before + 500'000;
    before = after;
  }
  EXPECT_TRUE(is_flat);
}

TEST(Tasks, CommutativeTasksRunOneAtATimeAndInAnyOrder) {
  const auto append = TaskType<Commute<Variable<int>>, Read<Ints>, int>("append").cpu([](int& digits, auto, int digit) {
    const int before = digits;
    std::this_thread::yield();
    digits = before * 10 + digit;
  });
  int digits = 0;
  const Variable<int> data(digits);
  const Ints late(1);
  {
    const auto held = late.acquire_to_write();
    append(data, late, 1);
    append(data, Ints(0), 2).wait();
  }
  for (int task = 0; task < 6; ++task) append(data, Ints(0), 3);
  data.release();
  EXPECT_THAT(std::to_string(digits), testing::MatchesRegex("23*13*"));
  EXPECT_EQ(std::to_string(digits).size(), 8U);
}

TEST(Tasks, ReductionsAndScratchAreEachRunningTasksOwn) {
  std::latch together(3);
  const auto count = TaskType<Reduction<Ints>, Scratch<Ints>, int>("together")
                         .may_block()
                         .cpu([&](std::span<int> sum, std::span<int> scratch, int term) {
                           std::ranges::fill(scratch, sum[0] + term);
                           together.arrive_and_wait();
                           sum[0] = scratch.back();
                         });
  const Ints data(1);
  const Reduction<Ints> sum(data, kernels().zero, kernels().add);
  const Scratch<Ints> scratch(100'000);
  for (const int term : {1, 10, 100}) count(sum, scratch, term);
  EXPECT_THAT(values_of(data), ElementsAre(111));
}

TEST(Tasks, AnExceptionReachesWhoeverWaitsAndItsDependantsDoNotRun) {
  const auto fail = TaskType<ReadWrite<Ints>>("fail").cpu([](auto) { throw std::range_error("the cause"); });
  std::vector<int> values(3);
  const std::vector<Ints> data = Ints(values).split(3);
  for (const bool has_failed_already : {false, true}) {
    const Task failed = fail(data[0]);
    while (has_failed_already && !failed.is_done()) std::this_thread::yield();
    kernels().copy.on(node(0))(data[0], data[1]);
    const Task indirect = kernels().shift.on(node(1))(data[1], 1);
    const Task named = call().after(failed)([] { FAIL(); });
    kernels().shift.on(node(2)).run(data[2], 1);
    EXPECT_THAT([&] { indirect.wait(); }, testing::ThrowsMessage<std::range_error>("the cause"));
    EXPECT_THROW(named.wait(), std::range_error);
    EXPECT_NO_THROW(wait_all());
  }
  kernels().shift(data[0], 5);
  fail(data[1]);
  EXPECT_THROW((void)data[1].acquire(), std::range_error);
  call()([] { throw 7; });
  EXPECT_THROW(wait_all(), int);
  fail(data[1]);
  EXPECT_THROW(data[0].release(), std::range_error);
  EXPECT_THAT(values, ElementsAre(5, 0, 2));
}

TEST(Tasks, CallbacksSeeTheOutcomeAndMaySubmitMore) {
  const Ints data(1);
  kernels().fill.on(node(0))(data, 1).then([&](const std::exception_ptr& error) {
    EXPECT_EQ(error, nullptr);
    kernels().shift(data, 1);
    EXPECT_REFUSED(wait_all(), "a task cannot wait");
    EXPECT_REFUSED(data.acquire(), "a task cannot acquire");
  });
  wait_all();
  EXPECT_THAT(values_of(data), ElementsAre(2));
  std::exception_ptr seen;
  EXPECT_THROW(call()([] { throw 7; }).then([&](const std::exception_ptr& error) { seen = error; }).wait(), int);
  EXPECT_THROW(std::rethrow_exception(seen), int);
}

TEST(Tasks, ThreadsCanSubmitAtOnce) {
  const auto add = TaskType<ReadWrite<Ints>, Commute<Ints>>("both").cpu([](auto x, auto y) { ++x[0], ++y[0]; });
  std::vector<int> values(2);
  const std::vector<Ints> data = Ints(values).split(2);
  const auto submit = [&](std::size_t first) {
    for (int task = 0; task < 3000; ++task) add(data[first], data[1 - first]);
  };
  std::array threads{std::thread(submit, 0), std::thread(submit, 1), std::thread(submit, 0)};
  for (std::thread& thread : threads) thread.join();
  data[0].release();
  EXPECT_THAT(values, Each(9000));
}

TEST(Tasks, AChildThatIsForkedWithTasksInFlightCanStillExit) {
  int value = 0;
  std::optional<Variable<int>> data(std::in_place, value);
  std::latch forked(1);
  TaskType<Write<Variable<int>>>("in flight").may_block().cpu([&](int& to) { forked.wait(), to = 1; })(*data);
  const pid_t child = fork();
  if (child == 0) {
    data.reset();
    EXPECT_THROW(wait_all(), std::runtime_error);
    _exit(HasFailure() ? 1 : 0);
  }
  forked.count_down();
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  data.reset();
  EXPECT_EQ(value, 1);
}

TEST(Tasks, NoWorkerIsAnErrorThatSaysWhy) {
  EXPECT_THROW(TaskType<>("bare")(), NoWorker);
  EXPECT_REFUSED(call().on(WorkerKind::cuda)([] {}),
                 "no worker can run task 'call': it has a C++ function, it is kept");
  auto used = call();
  used.run([] {});
  EXPECT_REFUSED(used.may_block(), "once it has been used");
}

TEST(Kernels, MustFitTheirTaskType) {
  const OpenClProgram& program = kernels().program;
  EXPECT_REFUSED(OpenClProgram::from_source("kernel void k() { missing; }"), "'missing'");
  EXPECT_REFUSED(OpenClProgram::from_source("", "-bad"), "-bad");
  EXPECT_REFUSED(OpenClProgram::from_file("absent.cl"), "cannot read 'absent.cl'");
  EXPECT_REFUSED(TaskType<Write<Ints>>("").opencl(program, "absent"), "no kernel 'absent'");
  EXPECT_REFUSED(TaskType<Write<Matrix<int>>>("").opencl(program, "zero"), "gives 2");
  EXPECT_REFUSED(TaskType<Write<Matrix<int>>>("").opencl(program, "fill"), "a stride is a ulong");
  EXPECT_REFUSED(TaskType<Read<Ints>>("").opencl(program, "zero"), "may write it");
  EXPECT_REFUSED((TaskType<Write<Ints>, float>("").opencl(program, "fill")), "types differ");
  const auto wide = OpenClProgram::from_source("kernel void k(global int4* x) {}");
  EXPECT_REFUSED(TaskType<Write<Ints>>("").opencl(wide, "k"), "needs a range function");
  const auto uneven =
      TaskType<Write<Ints>>("").opencl(program, "zero", [](auto x) { return NdRange{{x.size()}, {2}}; });
  EXPECT_REFUSED(uneven(Ints(3)), "does not divide");
}

TEST(Kernels, ComeFromALargeFileWithOptionsAndIncludesBesideIt) {
  const std::filesystem::path folder = testing::TempDir() + "heddle kernels " + std::to_string(getpid());
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "term.h") << "#define TERM 40\r\n";
  std::ofstream(folder / "k.cl") << "\xEF\xBB\xBF#include \"term.h\"\r\n// \xE9" << std::string(3 << 20, ' ') << R"(
    kernel void k(global int* x, global int* scratch, int n) {
      scratch[get_local_id(0)] = TERM + EXTRA;
      barrier(CLK_GLOBAL_MEM_FENCE);
      x[get_local_id(0)] = scratch[n - 1 - get_local_id(0)] + get_local_size(0);
    })";
  const auto program = OpenClProgram::from_file((folder / "k.cl").string(), "-D EXTRA=2");
  std::filesystem::remove_all(folder);
  const auto type = TaskType<Write<Ints>, Scratch<Ints>, int>("k").opencl(
      program, "k", [](Shape<1> x, Shape<1>, int) { return NdRange{{x.size()}, {x.size()}}; });
  for (std::size_t turn = 0; turn < 3; ++turn) {
    const Ints data(8);
    EXPECT_EQ(type.on(node(turn))(data, Scratch<Ints>(8), 8).node(), node(turn));
    EXPECT_THAT(values_of(data), Each(50));
  }
}

TEST(Workers, EachRunsAFunctionOnceAndKnowsItself) {
  std::vector<int> calls(workers().size());
  on_each_worker([&](Worker worker) { calls[worker.index()] += this_worker() == worker ? 1 : 100; });
  EXPECT_THAT(calls, Each(1));
  EXPECT_EQ(std::ranges::count(workers(), WorkerKind::cpu, &Worker::kind), 3);
  EXPECT_EQ(workers()[2].name(), "cpu2");
  EXPECT_EQ(workers()[2].node().kind(), MemoryKind::host);
  EXPECT_REFUSED(this_worker(), "outside a task");
  EXPECT_REFUSED(set_worker_count(WorkerKind::cpu, 0), "not 0");
  EXPECT_REFUSED(set_worker_count(WorkerKind::cpu, 2), "must come before");
  EXPECT_THROW(on_each_worker([](Worker) { throw 7; }), int);
  EXPECT_NO_THROW(wait_all());
}

TEST(Workers, ADrivenOneRunsTasksOnlyOnItsThreadAndByPriority) {
  wait_all();
  for (const Worker worker : {workers().front(), workers().back()}) {
    std::string order;
    const auto note = [&, thread = std::this_thread::get_id()](char name) {
      order += std::this_thread::get_id() == thread && this_worker() == worker ? name : '?';
    };
    const auto type = TaskType<char>("note").cpu(note).cuda([&](CudaStream, char name) { note(name); }).on(worker);
    DrivenWorker driven(worker);
    EXPECT_REFUSED(DrivenWorker(worker), "already drives");
    EXPECT_FALSE(driven.step());
    type('a');
    if (worker.kind() == WorkerKind::cpu) type.priority(1)('b');
    while (!driven.step()) std::this_thread::yield();
    EXPECT_EQ(order, worker.kind() == WorkerKind::cpu ? "b" : "a");
    wait_all();

    order.clear();
    const std::stop_source stop;
    const std::jthread other([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));  // So that it is likely to be asleep.
      type.run('c');
      stop.request_stop();
    });
    driven.run(stop.get_token());
    EXPECT_EQ(order, "c");
  }
  on_each_worker([](Worker) {});
}

}  // namespace
}  // namespace heddle
