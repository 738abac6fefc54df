// The scheduler as a state machine. The test is every worker and the clock, and answers each action when it chooses.
#include "runtime/schedule/scheduler.h"

#include <gmock/gmock.h>

#include <deque>

#include "runtime/memory/address_registry.h"
#include "tests/rigs/runtime.h"

namespace heddle::runtime {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using Names = std::vector<std::string>;

class SchedulerTest : public testing::Test {
 protected:
  static constexpr NodeId gpu{1};
  static constexpr std::size_t unit = 256;

  // An action that has yet to be answered.
  struct Open {
    std::string name;
    std::function<Actions()> answer;
  };

  void start(std::size_t gpus, std::size_t units, std::string_view policy = "earliest-finish") {
    std::vector<Accelerator> accelerators = fake_accelerators(gpus, units * unit);
    for (Accelerator& each : accelerators) each.description.gpu.emplace();
    scheduler.emplace(Machine{std::move(accelerators), policy_named(policy)});
    workers = {NodeSet((2U << gpus) - 1), {0, 1}};
  }

  void TearDown() override {
    answer_all();
    jobs_.clear();
    handles_.clear();
  }

  Handle& zeros(std::size_t units) {
    return *handles_.emplace_back(Handle::allocate_copy(std::vector<std::byte>(units * unit)));
  }

  // It takes 1 ms on a GPU, and far longer on the CPU. Jobs are named a, b and so on.
  static Ref<FunctionWork> suiting_a_gpu(std::vector<Use> uses) {
    Ref<FunctionWork> work = touching(std::move(uses));
    work->expected = 1s;
    work->expected_on_gpu = 1ms;
    return work;
  }
  Job& job(WorkPtr work, std::int64_t priority = 0) {
    Job& made = jobs_.emplace_back(&workers, workers.cores, priority, jobs_.size());
    made.work = std::move(work);
    made.cut = made.work->cut({});
    return made;
  }
  Job& updating(Handle& handle, std::int64_t priority = 0) {
    return job(suiting_a_gpu({{whole(handle), Mode::update}}), priority);
  }

  // Each gives the names of the actions that follow.
  Names ready(Job& job) { return take(scheduler->ready(job, now)); }
  Names answer(std::string_view name) {
    const auto found = std::ranges::find(open, name, &Open::name);
    if (found == open.end()) return {"no such action"};
    const std::function<Actions()> event = std::move(found->answer);
    open.erase(found);
    return take(event());
  }
  // Oldest first, but for those that start so.
  Names answer_all(std::string_view but = "nothing") {
    Names names;
    for (;;) {
      const auto next = std::ranges::find_if(open, [&](const Open& one) { return !one.name.starts_with(but); });
      if (next == open.end()) return names;
      std::ranges::copy(answer(std::string(next->name)), std::back_inserter(names));
    }
  }

  Names take(const Actions& actions) {
    Names names;
    const auto add = [&](const std::string& name, std::function<Actions()> answer) {
      names.push_back(name);
      if (answer) open.push_back({name, std::move(answer)});
    };
    for (const auto& [kind, job, error] : actions.outcomes) {
      if (kind == Outcome::Kind::run_on_cpu)
        add("cpu " + name_of(*job), [=, this] { return scheduler->executed(*job, nullptr, now); });
      if (kind == Outcome::Kind::retire) add((error ? "fail " : "retire ") + name_of(*job), nullptr);
      if (kind == Outcome::Kind::hand_back) add("hand back " + name_of(*job), nullptr);
      if (kind == Outcome::Kind::place_again)
        add("again " + name_of(*job), [=, this] { return scheduler->ready(*job, now); });
    }
    for (Job* job : actions.loads)
      add("load " + name_of(*job), [=, this] { return scheduler->loaded(*job, load_error, now); });
    for (Job* job : actions.slow_loads)
      add("compile " + name_of(*job), [=, this] { return scheduler->loaded(*job, load_error, now); });
    for (const AllocationRequest& request : actions.allocations)
      add(fmt::format("allocate {}", request.bytes() / unit), [=, this] {
        return scheduler->allocated(request, device(request.node).allocate(request.bytes()), nullptr, now);
      });
    for (const auto& [job, pins] : actions.issues)
      add("issue " + name_of(*job), [=, this] {
        open.push_back({"end " + name_of(*job), [=, this] { return scheduler->executed(*job, nullptr, now); }});
        return scheduler->issued(*job, false, now);
      });
    for (const Transfer& transfer : actions.transfers)
      add(fmt::format("move {}>{}:{}", transfer.from.node.index(), transfer.to.node.index(), transfer.bytes / unit),
          [=, this] { return scheduler->transferred(transfer, transfer.run(), nullptr, 10us, now); });
    return names;
  }

  static std::string name_of(const Job& job) {
    return static_cast<char>('a' + job.number) + (job.parent ? "/" + std::to_string(job.node.index()) : "");
  }
  FakeAccelerator& device(NodeId node) {
    return static_cast<FakeAccelerator&>(*scheduler->accelerators()[node.index() - 1].memory);
  }

  std::optional<Scheduler> scheduler;
  WorkerSet workers;
  Clock::time_point now;
  std::exception_ptr load_error;
  std::vector<Open> open;

 private:
  std::vector<Ref<Handle>> handles_;
  std::deque<Job> jobs_;
};

TEST_F(SchedulerTest, AJobOnAGpuIsLoadedGivenMemoryAndDataIssuedAndRetired) {
  start(1, 100);
  EXPECT_THAT(ready(updating(zeros(10))), ElementsAre("load a"));
  EXPECT_THAT(answer_all(), ElementsAre("allocate 10", "move 0>1:10", "issue a", "retire a"));
}

TEST_F(SchedulerTest, AJobStaysOnTheHostIfAGroupThereWouldSaveMoreThanLeaving) {
  start(1, 100);
  const auto saving = [&](double share) -> Job& {
    const Ref<FunctionWork> work = suiting_a_gpu({{whole(zeros(10)), Mode::update}});
    work->expected = 2ms;
    Job& made = job(work);
    made.saving_in_group = share;
    return made;
  };
  EXPECT_THAT(ready(saving(0.7)), ElementsAre("cpu a"));
  answer_all();
  EXPECT_THAT(ready(saving(0.3)), ElementsAre("load b"));
}

TEST_F(SchedulerTest, AGpuGoesOnWhileAJobsCodeIsMade) {
  start(1, 100);
  const Ref<FunctionWork> new_kernel = suiting_a_gpu({{whole(zeros(1)), Mode::update}});
  new_kernel->lacks_code = true;
  EXPECT_THAT(ready(job(new_kernel)), ElementsAre("compile a"));
  EXPECT_THAT(ready(updating(zeros(2))), ElementsAre("load b"));
  EXPECT_THAT(answer_all("compile"), ElementsAre("allocate 2", "move 0>1:2", "issue b", "retire b"));
  EXPECT_THAT(answer_all(), ElementsAre("allocate 1", "move 0>1:1", "issue a", "retire a"));
}

TEST_F(SchedulerTest, TheNextJobsDataIsPrefetchedWhileTheStreamIsFull) {
  start(1, 100);
  for (std::size_t units = 1; units <= 3; ++units) ready(updating(zeros(units)));
  const Names before_any_end = answer_all("end");
  EXPECT_THAT(before_any_end, testing::IsSupersetOf({"issue a", "issue b", "move 0>1:3"}));
  EXPECT_THAT(before_any_end, testing::Not(testing::Contains("issue c")));
  EXPECT_THAT(answer("end a"), ElementsAre("retire a", "issue c"));
}

TEST_F(SchedulerTest, AnUrgentJobPassesThoseThatHaveNotBeenIssued) {
  start(1, 100);
  for (int count = 0; count < 3; ++count) ready(updating(zeros(1)));
  answer_all("end");
  ready(updating(zeros(1), 5));
  answer_all("end");
  EXPECT_THAT(answer("end a"), ElementsAre("retire a", "issue d"));
}

TEST_F(SchedulerTest, AFullGpuWritesBackBeforeItAllocates) {
  start(1, 100);
  ready(updating(zeros(60)));
  answer_all();
  ready(updating(zeros(50)));
  EXPECT_THAT(answer_all(), ElementsAre("move 1>0:60", "allocate 50", "move 0>1:50", "issue b", "retire b"));
}

TEST_F(SchedulerTest, AJobThatMustWaitForAnAllocationInUseAllocatesNothingMeanwhile) {
  start(1, 100);
  Handle& large = zeros(1000);
  ready(job(suiting_a_gpu({{{{large, 0}, 20 * unit}, Mode::read}})));
  answer_all("end");
  ready(job(suiting_a_gpu({{whole(zeros(5)), Mode::read}, {{{large, 10 * unit}, 40 * unit}, Mode::read}})));
  EXPECT_THAT(answer_all("end"), IsEmpty());
  EXPECT_THAT(answer("end a"), ElementsAre("retire a", "allocate 5"));
}

TEST_F(SchedulerTest, IfTheDriverRefusesAWholeHandleTheJobAsksForItsOwnBytesAndThenGoesElsewhere) {
  start(1, 100);
  device(gpu).allocate(95 * unit);  // Another program has it.
  Handle& data = zeros(40);
  ready(job(suiting_a_gpu({{{{data, 0}, 4 * unit}, Mode::read}})));
  EXPECT_THAT(answer_all(), ElementsAre("allocate 40", "allocate 4", "move 0>1:4", "issue a", "retire a"));
  ready(updating(zeros(20)));
  EXPECT_THAT(answer_all(), ElementsAre("allocate 20", "allocate 20", "cpu b", "retire b"));
}

TEST_F(SchedulerTest, AJobWhoseCodeDoesNotLoadRunsOnTheCpuOrFailsIfItCannot) {
  start(1, 100);
  load_error = std::make_exception_ptr(Declined("no code"));
  ready(updating(zeros(1)));
  EXPECT_THAT(answer_all(), ElementsAre("cpu a", "retire a"));
  const Ref<FunctionWork> only_on_gpus = suiting_a_gpu({});
  only_on_gpus->traits.affinity = Affinity::device;
  only_on_gpus->nodes = only(gpu);
  ready(job(only_on_gpus));
  EXPECT_THAT(answer_all(), ElementsAre("fail b"));
}

TEST_F(SchedulerTest, AFollowerJoinsTheStreamOnlyIfItWouldGoThereAnyway) {
  start(1, 100);
  Handle& data = zeros(10);
  ready(updating(data));
  answer_all("end");
  take(scheduler->ready_behind(updating(data), gpu, now));
  EXPECT_THAT(answer_all("end"), ElementsAre("issue b"));

  const Ref<FunctionWork> read = touching({{whole(data), Mode::read}});
  read->traits.affinity = Affinity::host;
  EXPECT_THAT(take(scheduler->ready_behind(job(read), gpu, now)), ElementsAre("hand back c"));
}

TEST_F(SchedulerTest, ABriefJobExitsEarlyOnlyWhileItsDataIsOnTheHost) {
  start(1, 100);
  Handle& data = zeros(10);
  const Ref<FunctionWork> brief = touching({{whole(data), Mode::update}});
  brief->expected = 1us;
  const auto exits_early = [&](const Job& job) { return scheduler->may_exit_early(job) && scheduler->exit_early(job); };
  EXPECT_TRUE(exits_early(job(brief)));
  EXPECT_FALSE(exits_early(updating(data)));

  // Its write must spoil a GPU's copy.
  ready(job(suiting_a_gpu({{whole(data), Mode::read}})));
  answer_all();
  EXPECT_TRUE(exits_early(job(brief)));
  ready(updating(data));
  EXPECT_THAT(answer_all(), ElementsAre("move 0>1:10", "issue e", "retire e"));
  EXPECT_FALSE(exits_early(job(brief)));
}

TEST_F(SchedulerTest, ALongJobIsSplitBetweenIdleGpusAndRetiresWithItsLastPiece) {
  start(2, 1000);
  Handle& data = zeros(100);
  const auto part = [&](Range bytes) {
    Ref<FunctionWork> work = touching({{{{data, bytes.begin}, bytes.size()}, Mode::update}});
    work->expected = 1ms * bytes.size();
    work->expected_on_gpu = 1us * bytes.size();
    return work;
  };
  const Ref<FunctionWork> all = part({0, data.size()});
  all->make_piece = part;
  all->nodes = ~only(host_node);
  EXPECT_THAT(ready(job(all)), ElementsAre("load a/1", "load a/2"));
  EXPECT_THAT(answer_all("end"), testing::IsSupersetOf({"move 0>1:50", "move 0>2:50"}));
  EXPECT_THAT(answer("end a/2"), IsEmpty());
  EXPECT_THAT(answer("end a/1"), ElementsAre("retire a"));
}

TEST_F(SchedulerTest, AnIdleNodeStealsWhatWaitsForAnother) {
  start(1, 100, "work-stealing");
  EXPECT_THAT(ready(updating(zeros(1))), ElementsAre("cpu a"));
  EXPECT_THAT(ready(updating(zeros(1))), ElementsAre("load b"));
}

TEST_F(SchedulerTest, WhatOnlyAFailedGpuHeldFailsItsReaderAndItsWaitingJobsGoElsewhere) {
  start(1, 100);
  Handle& data = zeros(10);
  ready(updating(data));
  answer_all();
  ready(updating(zeros(1)));
  device(gpu).break_down();
  EXPECT_THAT(answer_all(), ElementsAre("cpu b", "retire b"));
  EXPECT_THAT(ready(updating(data)), ElementsAre("fail c"));
}

TEST_F(SchedulerTest, AtExitAGpuFinishesItsStreamAndThenSendsItsResultsHome) {
  start(1, 100);
  ready(updating(zeros(10)));
  answer_all("end");
  EXPECT_THAT(take(scheduler->shut_down(now)), IsEmpty());
  EXPECT_THAT(answer("end a"), ElementsAre("retire a", "move 1>0:10"));
  EXPECT_FALSE(scheduler->is_evacuated());
  answer_all();
  EXPECT_TRUE(scheduler->is_evacuated());
  EXPECT_THAT(ready(updating(zeros(1))), ElementsAre("cpu b"));
}

TEST_F(SchedulerTest, AHandleWithAFixedAddressKeepsItsJobsOnTheHost) {
  start(1, 100);
  Handle& data = zeros(10);
  AddressRegistry registry;
  registry.add({Ref(&data), whole(data)});
  ready(job(suiting_a_gpu({{{registry.find(data.host() + unit)->location(), unit}, Mode::update}})));
  EXPECT_THAT(answer_all(), ElementsAre("allocate 10", "move 0>1:1", "issue a", "retire a"));
  EXPECT_EQ(registry.fix_addresses().size(), 1);
  EXPECT_THAT(ready(updating(data)), ElementsAre("move 1>0:1"));
  EXPECT_THAT(answer_all(), ElementsAre("cpu b", "retire b"));
}

}  // namespace
}  // namespace heddle::runtime
