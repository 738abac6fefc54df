// The pool under a real runtime. A test of something that must happen waits for it, and so hangs if it does not.
#include "cpu/pool.h"

#include "tests/rigs/queue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <csignal>
#include <future>
#include <latch>
#include <set>
#include <thread>

namespace heddle::cpu {
namespace {

using namespace runtime;
using namespace std::chrono_literals;

class PartsWork final : public Work {
 public:
  using Body = std::function<void(std::uint64_t part, std::byte* scratch)>;

  PartsWork(CpuPlan plan, Body body) : plan_(plan), body_(std::move(body)) {}

  std::optional<Duration> expected_on(NodeId) const override { return plan_.expected; }
  std::unique_ptr<CpuRun> on_cpu() const override { return std::make_unique<Run>(*this); }

 private:
  struct Run final : CpuRun {
    explicit Run(const PartsWork& work) : work(work) {}

    CpuPlan plan() override { return work.plan_; }
    void run(Range parts, Core core) override {
      for (std::uint64_t part = parts.begin; part < parts.end; ++part) work.body_(part, core.scratch);
    }

    const PartsWork& work;
  };

  CpuPlan plan_;
  Body body_;
};

Ref<Work> parts(CpuPlan plan, PartsWork::Body body) { return make_ref<PartsWork>(plan, std::move(body)); }

Ref<Work> single(const std::function<void()>& body, std::optional<Duration> expected = std::nullopt) {
  return parts({1, 0, expected}, [body](auto...) { body(); });
}

class PoolTest : public testing::Test {
 protected:
  static constexpr std::uint32_t cores = 4;

  TestQueue new_queue(CoreRange range = {0, cores}) {
    return TestQueue(runtime, WorkerSet{NodeSet(1), range}, QueueOptions{});
  }

  // The most parts of several tasks that were seen running at once.
  int peak_concurrency(CoreRange range) {
    std::atomic<int> running = 0;
    std::vector<int> seen(200);
    const TestQueue queue = new_queue(range);
    for (std::size_t task = 0; task < 10; ++task) {
      queue.submit(parts({20}, [&, task](std::uint64_t part, std::byte*) {
        seen[task * 20 + part] = ++running;
        std::this_thread::sleep_for(200us);
        --running;
      }));
    }
    queue.finish();
    return std::ranges::max(seen);
  }

  Runtime runtime{{[](CpuListener& listener) { return std::make_unique<Pool>(listener, Topology{.cores = cores}); }}};
};

TEST_F(PoolTest, ReadyTasksStartByPriorityAndThenByAge) {
  const TestQueue queue = new_queue({0, 1});
  std::latch started(1);
  std::latch submitted(1);
  queue.submit(single([&] {
    started.count_down();
    submitted.wait();
  }));
  started.wait();
  std::string order;
  for (const auto& [name, priority] : {std::pair{'a', 0}, {'b', -1}, {'c', 2}, {'d', 0}, {'e', 2}, {'f', 1}}) {
    Ref<Work> work = single([&order, name] { order += name; });
    work->traits.priority = priority;
    queue.submit(std::move(work));
  }
  submitted.count_down();
  queue.finish();
  EXPECT_EQ(order, "cefadb");
}

TEST_F(PoolTest, EachPartRunsOnceWhateverTimeIsExpected) {
  const TestQueue queue = new_queue();
  for (const std::optional<Duration> expected : std::vector<std::optional<Duration>>{{}, 0ns, 4us, 30us, 1s}) {
    for (const std::uint64_t count : {0U, 1U, 3U, 4U, 1001U}) {
      std::vector<int> runs(count);
      runtime.wait(*queue.submit(parts({count, 0, expected}, [&](std::uint64_t part, std::byte*) { ++runs[part]; })));
      EXPECT_EQ(std::ranges::count(runs, 1), count);
    }
  }
}

TEST_F(PoolTest, OneTaskGetsAllTheCoresEachWithItsOwnScratch) {
  std::latch together(cores);
  std::array<std::byte*, cores> scratches{};
  const auto body = [&](std::uint64_t part, std::byte* scratch) {
    scratches[part] = std::fill_n(scratch, 100000, std::byte{1});
    together.arrive_and_wait();
  };
  runtime.wait(*new_queue().submit(parts({cores, 100000}, body)));
  EXPECT_EQ(std::set(scratches.begin(), scratches.end()).size(), cores);
}

TEST_F(PoolTest, ATaskThatIsFarLongerThanExpectedIsSharedAfterAll) {
  std::latch together(cores);
  std::array<int, cores + 1> runs{};
  const auto body = [&](std::uint64_t part, std::byte*) {
    ++runs[part];
    if (part == 0)
      std::this_thread::sleep_for(1ms);
    else
      together.arrive_and_wait();
  };
  runtime.wait(*new_queue().submit(parts({runs.size(), 0, 100ns}, body)));
  EXPECT_EQ(std::ranges::count(runs, 1), runs.size());
}

TEST_F(PoolTest, IndependentTasksOfOneQueueOverlap) {
  std::latch together(cores);
  const TestQueue queue = new_queue();
  for (std::uint32_t task = 0; task < cores; ++task) queue.submit(single([&] { together.arrive_and_wait(); }));
  EXPECT_EQ(runtime.wait(*queue.marker()), State::complete);
}

TEST_F(PoolTest, NoMoreThreadsWorkThanTheQueueHasCores) {
  EXPECT_LE(peak_concurrency({0, cores}), cores);
  EXPECT_LE(peak_concurrency({1, 2}), 2);
  EXPECT_EQ(peak_concurrency({3, 1}), 1);
}

TEST_F(PoolTest, APartMayWaitForTheOneBeforeIt) {
  std::atomic<std::uint64_t> done = 0;
  const auto body = [&](std::uint64_t part, std::byte*) {
    while (done != part) std::this_thread::yield();
    ++done;
  };
  runtime.wait(*new_queue().submit(parts({64}, body)));
  EXPECT_EQ(done, 64);
}

TEST_F(PoolTest, WorkGoesOnWithNoWaiterOnThreadsThatTakeNoSignals) {
  sigset_t blocked;
  std::promise<State> heard;
  runtime.notify(*new_queue().submit(single([&] { pthread_sigmask(SIG_BLOCK, nullptr, &blocked); })), State::complete,
                 [&](State state) { heard.set_value(state); });
  EXPECT_EQ(heard.get_future().get(), State::complete);
  EXPECT_TRUE(sigismember(&blocked, SIGINT));
  EXPECT_FALSE(sigismember(&blocked, SIGSEGV));
}

TEST_F(PoolTest, ATinyTaskRunsOnItsSubmitterInTheDefaultFloatMode) {
  std::thread::id runner;
  volatile float one = 1;
  float sum = 0;
  const auto body = [&] {
    runner = std::this_thread::get_id();
    sum = one + 1e-20F;
  };
  std::fesetround(FE_UPWARD);
  const State state = new_queue().submit(single(body, 10ns))->state();
  const volatile float own_sum = one + 1e-20F;
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(state, State::complete);
  EXPECT_EQ(runner, std::this_thread::get_id());
  EXPECT_EQ(sum, 1);
  EXPECT_GT(own_sum, 1);
}

TEST_F(PoolTest, AWaiterDoesNotTakeOnAnotherQueuesTask) {
  for (int round = 0; round < 50; ++round) {
    std::latch released(1);
    const Ref<Task> blocked = new_queue().submit(single([&] { released.wait(); }));
    EXPECT_EQ(runtime.wait(*new_queue().submit(single([] {}))), State::complete);
    released.count_down();
    runtime.wait(*blocked);
  }
}

TEST_F(PoolTest, ATaskThatThrowsOrLacksScratchFailsAndTheQueueGoesOn) {
  const TestQueue queue = new_queue();
  const Ref<Task> throwing = queue.submit(parts({50}, [](std::uint64_t part, std::byte*) {
    if (part == 40) throw std::runtime_error("part 40");
  }));
  ASSERT_EQ(runtime.wait(*throwing), State::failed);
  EXPECT_EQ(throwing->failure().message, "part 40");
  const Ref<Task> greedy = queue.submit(parts({1, std::size_t{1} << 60}, [](auto...) {}));
  ASSERT_EQ(runtime.wait(*greedy), State::failed);
  EXPECT_EQ(greedy->failure().cause, Failure::Cause::out_of_memory);
  EXPECT_EQ(runtime.wait(*queue.submit(single([] {}))), State::complete);
}

TEST_F(PoolTest, ASubmitterIsNeverMoreThanAFewThousandTasksAhead) {
  const Ref<Handle> data = Handle::allocate(1);
  const TestQueue queue = new_queue();
  std::atomic<int> done = 0;
  int lead = 0;
  for (int submitted = 0; submitted < 6000; ++submitted) {
    Ref<Work> work = single([&] {
      if (++done == 1) std::this_thread::sleep_for(100ms);
    });
    work->add_access({{*data, 0}, 1}, Mode::update);
    queue.submit(std::move(work));
    lead = std::max(lead, submitted - done);
  }
  queue.finish();
  EXPECT_LT(lead, 3000);
}

TEST_F(PoolTest, AHandleIsReleasedWhenItsLastTaskHasRun) {
  bool is_released = false;
  Ref<Handle> data = Handle::allocate(1);
  data->on_release([&] { is_released = true; });
  Ref<Work> work = single([] {});
  work->add_access({{*data, 0}, 1}, Mode::read);
  const auto event = Task::make_user_event();
  const Ref<Task> task = new_queue().submit(std::move(work), std::array<Task*, 1>{event.get()});
  data = {};
  EXPECT_FALSE(is_released);
  EXPECT_TRUE(runtime.complete(*event));
  EXPECT_FALSE(runtime.complete(*event, cancellation()));
  EXPECT_EQ(runtime.wait(*task), State::complete);
  EXPECT_TRUE(is_released);
}

TEST_F(PoolTest, SeveralThreadsMaySubmitToOneQueueAndWait) {
  const TestQueue queue = new_queue();
  int count = 0;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int step = 0; step < 2000; ++step) {
        const auto body = [&](std::uint64_t part, std::byte*) {
          if (part == 0) ++count;
        };
        Ref<Work> work = parts({8, 0, step % 3 * 5us}, body);
        work->add_access({Location(&count), sizeof count}, Mode::update);
        queue.submit(std::move(work));
        if (step % 7 == 0) queue.finish();
      }
    });
  }
  threads.clear();
  queue.finish();
  EXPECT_EQ(count, 8000);
}

// Far more cores than the machine may have. Each task needs all of them at once.
class WidePool {
 public:
  WidePool(std::uint32_t cores, Duration idle_spin)
      : cores_(cores), runtime_{{[=, this](CpuListener& listener) {
          auto made = std::make_unique<Pool>(listener, Topology{.cores = cores}, idle_spin);
          pool_ = made.get();
          return made;
        }}} {}

  State run_on_all_cores() {
    std::latch together(cores_);
    return runtime_.wait(*queue_.submit(parts({cores_}, [&](auto...) { together.arrive_and_wait(); })));
  }
  std::uint64_t looks() const { return pool_->looks(); }

 private:
  const std::uint32_t cores_;
  Pool* pool_ = nullptr;
  Runtime runtime_;
  const TestQueue queue_{runtime_, WorkerSet{NodeSet(1), {0, cores_}}, QueueOptions{}};
};

TEST(ManyCores, AllWakeForAWideTask) {
  WidePool pool(128, {});
  for (int task = 0; task < 10; ++task) {
    EXPECT_EQ(pool.run_on_all_cores(), State::complete);
    std::this_thread::sleep_for(5ms);
  }
}

TEST(ManyCores, ThoseThatSpinJoinAWideTaskWithoutTheLock) {
  constexpr std::uint32_t cores = 48;
  constexpr std::uint32_t tasks = 20;
  WidePool pool(cores, 1h);
  for (std::uint32_t task = 0; task < tasks; ++task) pool.run_on_all_cores();
  EXPECT_LT(pool.looks(), tasks * cores / 2);
}

TEST(ManyCores, ATeamIsMadeUpFromTheFreeCoresWhereverTheyAre) {
  constexpr std::uint32_t cores = 16;
  Runtime runtime{{[](CpuListener& listener) { return std::make_unique<Pool>(listener, Topology{.cores = cores}); }}};
  const auto queue_on = [&](CoreRange range) {
    return TestQueue(runtime, WorkerSet{NodeSet(1), range}, QueueOptions{});
  };
  std::latch are_busy(cores / 2);
  std::latch may_end(1);
  std::vector<Ref<Task>> holders;
  for (std::uint32_t core = 1; core < cores; core += 2) {
    holders.push_back(queue_on({core, 1}).submit(single([&] {
      are_busy.count_down();
      may_end.wait();
    })));
  }
  are_busy.wait();

  std::atomic<std::uint32_t> arrived = 0;
  std::atomic<bool> have_met = true;
  const auto limit = Clock::now() + 20s;
  runtime.wait(*queue_on({0, cores}).submit(parts({cores / 2}, [&](auto...) {
    for (++arrived; arrived < cores / 2 && have_met; std::this_thread::sleep_for(1ms))
      if (Clock::now() > limit) have_met = false;
  })));
  EXPECT_TRUE(have_met);
  may_end.count_down();
  for (const Ref<Task>& holder : holders) runtime.wait(*holder);
}

TEST(ManyCores, TeamsOfEveryWidthFromSeveralQueuesRunEachPartOnceWithScratchOfItsOwn) {
  constexpr std::uint32_t cores = 20;
  Runtime runtime{{[](CpuListener& listener) { return std::make_unique<Pool>(listener, Topology{.cores = cores}); }}};
  const auto submit_tasks = [&](CoreRange range) {
    const TestQueue queue(runtime, WorkerSet{NodeSet(1), range}, QueueOptions{});
    for (int task = 0; task < 300; ++task) {
      std::vector<int> runs(50);
      const auto body = [&](std::uint64_t part, std::byte* scratch) {
        volatile std::byte& own = *scratch;
        own = static_cast<std::byte>(part);
        if (part % 16 == 0) std::this_thread::yield();
        runs[part] += own == static_cast<std::byte>(part);
      };
      runtime.wait(*queue.submit(parts({runs.size(), 1, task % 20 * 3us}, body)));
      ASSERT_EQ(std::ranges::count(runs, 1), runs.size());
    }
  };
  submit_tasks({0, cores});
  const std::jthread whole(submit_tasks, CoreRange{0, cores}), part(submit_tasks, CoreRange{4, 9});
}

}  // namespace
}  // namespace heddle::cpu
