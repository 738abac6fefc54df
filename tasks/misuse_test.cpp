// Mistakes that a program can make. None may hang, and none may leave wrong values with no error to be had.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <latch>
#include <memory>
#include <optional>
#include <random>
#include <thread>

#include "tasks/testing.h"

namespace heddle {
namespace {

constexpr const char* cancelled_by_destructor = "a handle's destructor would have waited for ever";

// An acquisition that can be passed around.
auto acquire_on_heap(const Ints& data) { return std::unique_ptr<Acquired<int, 1>>(new auto(data.acquire_to_write())); }

TaskType<ReadWrite<Ints>> failing(const char* cause) {
  return TaskType<ReadWrite<Ints>>("fail").cpu([cause](auto) { throw std::range_error(cause); });
}

TEST(Misuse, ADestructorBehindItsThreadsAcquisitionCancelsTheTasksInBetween) {
  for (std::size_t turn = 0; turn < 3; ++turn) {
    std::vector<int> sources{1, 2};
    std::vector<int> targets{7, 7};
    const Ints source(sources);
    {
      const auto held = source.slice(1, 2).acquire_to_write();
      {
        const Ints target(targets);
        const Ints between(2);
        kernels().shift.on(node(turn))(target, 1);
        kernels().copy.on(node(turn))(source, between);
        kernels().copy.on(node(turn))(between, target);
      }
      EXPECT_THAT(targets, Each(8));
      targets = {0, 0};  // As if it were freed.
      EXPECT_REFUSED(wait_all(), cancelled_by_destructor);

      // The acquisition still holds back new tasks.
      EXPECT_REFUSED(kernels().shift.on(node(turn)).run(source, 10), "would never end");
      held(0) = 5;
    }
    source.release();
    EXPECT_THAT(sources, ElementsAre(11, 15));
    EXPECT_THAT(targets, Each(0));
  }
}

TEST(Misuse, TheAcquiredDataReportsSuchACancellationToo) {
  std::vector<int> values{1};
  std::vector<int> others{2};
  const Ints data(values);
  {
    const auto held = data.acquire();
    kernels().add(data, Ints(others));
  }
  EXPECT_REFUSED(data.acquire(), cancelled_by_destructor);
  EXPECT_THAT(values_of(data), ElementsAre(1));
}

TEST(Misuse, ADestructorCancelsNothingBehindTheAcquisitionsThatAreNotInItsWay) {
  std::vector<int> values(3);
  std::vector<int> others{2};
  const std::vector<Ints> data = Ints(values).split(3);
  {
    const auto first = data[0].acquire();
    const auto second = data[1].acquire();
    const auto third = data[2].acquire();
    kernels().shift(data[1], 1);
    kernels().shift(Ints(others), 1);
    const Ints other(others);
    kernels().add(data[0], other);
    kernels().add(data[2], other);
  }
  EXPECT_THAT(values_of(data[1]), ElementsAre(1));
  EXPECT_THAT(others, ElementsAre(3));
  EXPECT_REFUSED(wait_all(), cancelled_by_destructor);
}

TEST(Misuse, ADestructorBehindAReductionOrALayoutEndsToo) {
  std::vector<int> values{1};
  const Ints data(1);
  const auto held = data.acquire_to_write();
  const auto contribute = TaskType<Reduction<Ints>, Read<Ints>>("contribute").opencl(kernels().program, "add");
  contribute(Reduction<Ints>(Ints(values), kernels().zero, kernels().add), data);
  EXPECT_REFUSED(wait_all(), cancelled_by_destructor);

  using Both = Layouts<Ints, Ints>;
  const auto add = TaskType<ReadWrite<Both>, Read<Ints>>("add second").opencl(kernels().program, "add");
  add(Both(Ints(values), Ints(1), kernels().copy, kernels().copy), data);
  EXPECT_REFUSED(wait_all(), cancelled_by_destructor);
  EXPECT_THAT(values, ElementsAre(1));
}

TEST(Misuse, WaitsThatReachAnAcquisitionThroughOtherTasksAreRefusedAndLoseNothing) {
  std::vector<int> values{0};
  const Ints data(1);
  const Ints result(values);
  {
    const auto held = data.acquire_to_write();
    const Task copied = kernels().copy(data, result);
    EXPECT_REFUSED(call().after(copied).run([] {}), "the waiting thread has acquired");
    EXPECT_REFUSED(copied.then([](const auto&) {}).node(), "the waiting thread has acquired");
    EXPECT_REFUSED(result.acquire(), "the waiting thread has acquired");
    EXPECT_REFUSED(result.release(), "the waiting thread has acquired");
    held(0) = 3;
  }
  result.release();
  EXPECT_THAT(values, ElementsAre(3));
  wait_all();
}

TEST(Misuse, OfTwoThreadsThatWaitForEachOthersAcquisitionsOneIsRefused) {
  std::vector<int> values(2);
  const std::vector<Ints> data = Ints(values).split(2);
  std::latch both_hold(2);
  std::atomic<int> refusals = 0;
  const auto cross = [&](std::size_t own) {
    const auto held = data[own].acquire_to_write();
    both_hold.arrive_and_wait();
    try {
      kernels().shift.run(data[1 - own], 1);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("another thread has acquired"));
      ++refusals;
    }
  };
  std::thread other(cross, 0);
  cross(1);
  other.join();
  EXPECT_GE(refusals, 1);
  data[0].release();
  EXPECT_THAT(values, Each(1));
}

TEST(Misuse, ADestructorWaitsForAnotherThreadsAcquisition) {
  std::vector<int> values{0};
  const Ints own(1);
  const Ints data(1);
  std::latch acquired(1);
  const std::jthread other([&] {
    const auto held = data.acquire_to_write();
    acquired.count_down();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));  // So that the destructor is likely to be waiting.
    held(0) = 6;
  });
  acquired.wait();
  const auto held = own.acquire_to_write();
  kernels().copy(data, Ints(values));
  EXPECT_THAT(values, ElementsAre(6));
}

TEST(Misuse, AnAcquisitionThatOutlivesItsThreadHoldsUpNoWaitForEver) {
  const Ints data(1);
  std::unique_ptr<Acquired<int, 1>> held;
  std::thread([&] { held = acquire_on_heap(data); }).join();
  (*held)(0) = 1;
  EXPECT_REFUSED(kernels().shift.run(data, 1), "a thread that has ended");
  held.reset();
  EXPECT_THAT(values_of(data), ElementsAre(2));

  std::latch acquired(1);
  std::thread other([&] {
    held = acquire_on_heap(data);
    acquired.count_down();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));  // So that the wait is likely to have begun.
  });
  acquired.wait();
  EXPECT_REFUSED(kernels().shift.run(data, 1), "a thread that has ended");
  other.join();
  held.reset();
  wait_all();
}

TEST(Misuse, AnAcquisitionMayOutliveItsHandleAndEndInATask) {
  std::vector<int> values{1};
  std::optional<Ints> data(std::in_place, values);
  auto held = acquire_on_heap(*data);
  kernels().shift.on(node(0))(*data, 10);
  data.reset();
  (*held)(0) = 2;
  call().run([&] { held.reset(); });
  wait_all();
  EXPECT_THAT(values, ElementsAre(12));
}

TEST(Misuse, ATaskCannotWaitInAnyWay) {
  std::vector<int> values{1};
  const Ints data(1);
  std::latch tried(1);
  const Task pending = call()([&] { tried.wait(); });
  call().run([&] {
    EXPECT_REFUSED(pending.wait(), "a task cannot wait");
    EXPECT_REFUSED(data.acquire_to_write(), "a task cannot acquire");
    EXPECT_REFUSED(data.release(), "a task cannot release");
    EXPECT_REFUSED(Ints(values), "a task cannot give data a home");
    EXPECT_REFUSED(on_each_worker([](Worker) {}), "a task cannot call");
    EXPECT_REFUSED(DrivenWorker(this_worker()), "a task cannot drive");
  });
  tried.count_down();
  pending.wait();
}

TEST(Misuse, ANewHandleFollowsTheTasksOfOneThatWasDestroyedInATask) {
  std::vector<int> values{1, 1};
  std::optional<Ints> first(std::in_place, values);
  const Ints term(2);
  std::optional<Ints> second;
  {
    const auto held = term.acquire_to_write();
    kernels().add.on(node(0))(*first, term);
    call().run([&] { first.reset(); });
    second.emplace(std::span(values).subspan(1));
    EXPECT_REFUSED(second->acquire(), "would never end");
    held(0) = held(1) = 4;
  }
  EXPECT_THAT(values_of(*second), ElementsAre(5));
}

TEST(Misuse, AFailureThatNobodyWaitedForIsThrownToWhoeverReadsTheHomeThroughANewHandle) {
  std::vector<int> values{1, 1};
  failing("lost")(Ints(values));
  kernels().shift(Ints(values), 1);  // Other tasks go on.
  const Ints again(std::span(values).first(1));
  EXPECT_THAT([&] { (void)again.acquire(); }, testing::ThrowsMessage<std::range_error>("lost"));
  EXPECT_THAT(values_of(again), ElementsAre(2));
  EXPECT_NO_THROW(wait_all());
}

TEST(Misuse, OneFailureBeingReportedDoesNotHideAnotherAmongManyPieces) {
  std::atomic<int> reads = 0;
  const auto read = TaskType<Read<Ints>>("read").cpu([&](auto) { ++reads; });
  std::vector<int> values(64);
  const Ints data(values);
  const Ints start(1);
  std::vector<Task> failed;
  {
    const auto held = start.acquire_to_write();
    const Task started = TaskType<Read<Ints>>("start").cpu([](auto) {})(start);
    for (const Ints& element : data.split(64)) failed.push_back(failing("one of many").after(started)(element));
    for (int reader = 0; reader < 3; ++reader) read(data);
  }
  for (const Task& task : failed) {
    for (int reader = 0; reader < 3; ++reader) read(data);
    EXPECT_THROW(task.wait(), std::range_error);
  }
  EXPECT_NO_THROW(wait_all());
  EXPECT_EQ(reads, 0);
  read.run(data);
  EXPECT_EQ(reads, 1);
}

TEST(Misuse, AnExceptionMayHoldTheLastHandle) {
  std::vector<int> values{1};
  {
    const Ints data(values);
    const auto fail = TaskType<ReadWrite<Ints>>("throw").cpu([&](auto) { throw Ints(data); });
    EXPECT_THROW(fail.run(data), Ints);
  }
  wait_all();
  // The worker that ran the task may have the exception for a moment longer.
  std::optional<Ints> again;
  while (!again) {
    try {
      again.emplace(values);
    } catch (const Error&) {
      std::this_thread::yield();
    }
  }
  EXPECT_THAT(values_of(*again), ElementsAre(1));
}

TEST(Misuse, HomesAreRefusedExactlyWhenTheyShareAByte) {
  std::vector<char> memory(600);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same in every run.
  std::size_t refusals = 0;
  for (int round = 0; round < 300; ++round) {
    std::vector<Block<char>> handles;
    std::vector<bool> is_taken(memory.size());
    const std::size_t usual_stride = 4 + random() % 12;
    for (int attempt = 0; attempt < 12; ++attempt) {
      const std::size_t first = random() % 200, planes = 1 + random() % 2, rows = 1 + random() % 4;
      const std::size_t columns = 1 + random() % 3;
      const std::size_t row_stride = random() % 4 ? usual_stride : columns + random() % 5;
      const std::size_t plane_stride = row_stride * (rows + random() % 3) + (random() % 4 ? 0 : 1);
      std::vector<std::size_t> bytes(planes * rows * columns);
      for (std::size_t at = 0; at < bytes.size(); ++at)
        bytes[at] = first + at / columns / rows * plane_stride + at / columns % rows * row_stride + at % columns;
      const auto wrap = [&] {
        handles.emplace_back(std::span(memory).subspan(first), planes, rows, columns, plane_stride, row_stride);
      };
      if (std::ranges::any_of(bytes, [&](std::size_t byte) { return is_taken[byte]; })) {
        EXPECT_REFUSED(wrap(), "already wraps");
        ++refusals;
      } else {
        ASSERT_NO_THROW(wrap());
        for (const std::size_t byte : bytes) is_taken[byte] = true;
      }
    }
  }
  EXPECT_GT(refusals, 300U);
}

TEST(Misuse, ArgumentsMayAliasEachOther) {
  const auto mix = TaskType<Read<Ints>, ReadWrite<Ints>, Commute<Ints>, Commute<Ints>>("aliases").cpu(
      [](auto read, auto written, auto one, auto other) { written[0] += read[1], ++one[1], ++other[0]; });
  std::vector<int> values{0, 0};
  const Ints data(values);
  {
    const auto held = data.acquire();
    for (int task = 0; task < 40; ++task) mix(data, data.slice(0, 1), data, data.slice(1, 2));
  }
  for (std::size_t turn = 0; turn < 3; ++turn) kernels().add.on(node(turn))(data, data);
  data.release();
  EXPECT_THAT(values, ElementsAre(8 * 39 * 40, 8 * 80));
}

TEST(Misuse, ADrivenWorkerIsGivenBackHoweverItsDriverGoes) {
  for (const Worker worker : {workers().front(), workers().back()}) {
    std::unique_ptr<DrivenWorker> driven;
    const auto expect_given_back = [&] {
      std::thread([] { on_each_worker([](Worker) {}); }).join();
      EXPECT_NO_THROW(DrivenWorker{worker});
    };
    std::thread([&] { driven = std::make_unique<DrivenWorker>(worker); }).join();
    EXPECT_REFUSED(driven->step(), "for the thread that made it");
    expect_given_back();

    driven = std::make_unique<DrivenWorker>(worker);
    std::thread([&] { driven.reset(); }).join();
    expect_given_back();

    driven = std::make_unique<DrivenWorker>(worker);
    TaskType<>("reset").cpu([&] { driven.reset(); }).cuda([&](CudaStream) { driven.reset(); }).on(worker).run();
    expect_given_back();
  }
}

// A child cannot use a GPU that its parent has.
class MisuseInAChild : public testing::Test {
 protected:
  void SetUp() override {
    if (workers().back().kind() == WorkerKind::cuda) GTEST_SKIP() << "there are GPUs";
    wait_all();
    std::fflush(nullptr);
  }

  static void expect_success(const Function& child) {
    const pid_t process = fork();
    if (process == 0) {
      alarm(60);
      child();
      _exit(HasFailure() ? 1 : 0);
    }
    int status = -1;
    waitpid(process, &status, 0);
    EXPECT_EQ(status, 0);
  }

  const TaskType<Read<Ints>, Write<Ints>> copy =
      TaskType<Read<Ints>, Write<Ints>>("copy").cpu([](auto from, auto to) { to[0] = from[0]; });
};

TEST_F(MisuseInAChild, TheAcquisitionsAndDrivenWorkersOfOtherThreadsHoldUpNothing) {
  const Ints data(1);
  std::latch ready(1);
  std::latch forked(1);
  const std::jthread other([&] {
    const auto held = data.acquire_to_write();
    const DrivenWorker driven(workers()[1]);
    ready.count_down();
    forked.wait();
  });
  ready.wait();
  DrivenWorker own(workers()[0]);
  expect_success([&] {
    on_each_worker([](Worker) {});
    EXPECT_REFUSED(own.step(), "a forked child");
    EXPECT_NO_THROW(DrivenWorker{workers()[1]});
    EXPECT_REFUSED(copy.run(data, Ints(1)), "a thread that has ended");
  });
  forked.count_down();
}

TEST_F(MisuseInAChild, ExitIsHeldUpNeitherByAnAcquisitionNorByABlockedTask) {
  expect_success([&] {
    std::atexit([] { _exit(0); });  // After the destructor below, and before a sanitizer looks for leaks.
    static std::array<int, 1> values;
    static const Ints target(values);
    const Ints data(1);
    const auto held = data.acquire_to_write();
    copy(data, target);
    call()([] { pause(); });
    std::exit(1);
  });
}

}  // namespace
}  // namespace heddle
