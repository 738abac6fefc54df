// The ordering rules, with the test in the place of every worker.
#include "runtime/graph.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "runtime/recording.h"
#include "runtime/test_rig.h"

namespace heddle::runtime {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class GraphTest : public testing::Test {
 protected:
  using Waits = std::vector<Task*>;

  Sequence& sequence(SequenceOptions options = {}) {
    return *sequences_.emplace_back(make_ref<Sequence>(runtime_, WorkerSet{NodeSet(1)}, options));
  }
  Gate* gate() { return gates_.emplace_back(make_ref<Gate>(runtime_)).get(); }

  Task* add(Sequence& to, WorkPtr work, const Waits& waits = {}, Graph::Role role = Graph::Role::work) {
    Task& task = *tasks_.emplace_back(Graph::make_task(runtime_, std::move(work)));
    graph.add(to, task, role, waits, effects);
    return &task;
  }
  Task* add(Sequence& to, std::vector<Use> uses, const Waits& waits = {}) {
    return add(to, touching(std::move(uses)), waits);
  }
  Task* add_empty(Sequence& to, Graph::Role role, const Waits& waits = {}) {
    return add(to, touching({}), waits, role);
  }

  std::vector<Task*> replay(Sequence& to, const std::vector<std::vector<Use>>& steps, const Waits& waits = {}) {
    recording = make_ref<Recording>();
    std::vector<Task*> replayed;
    for (const std::vector<Use>& uses : steps) {
      recording->add(touching(uses), {});
      replayed.push_back(tasks_.emplace_back(Graph::make_task(runtime_, touching(uses))).get());
    }
    recording->close();
    graph.add(to, std::span(tasks_).last(steps.size()), *recording, waits, effects);
    return replayed;
  }

  Use reads(std::size_t begin, std::size_t end) { return {{{*data, begin}, end - begin}, Mode::read}; }
  Use writes(std::size_t begin, std::size_t end) { return {{{*data, begin}, end - begin}, Mode::update}; }

  // Those that have become ready since the last call.
  std::vector<Task*> ready() {
    const auto tasks = std::exchange(effects.ready, {});
    return {tasks.begin(), tasks.end()};
  }
  void run(Task* task, const FailurePtr& failure = nullptr) {
    Graph::start(*task, effects);
    graph.end(*task, failure, effects);
  }
  void open(Gate* gate) { graph.settle(*gate, nullptr, effects); }
  void cancel(Gate* gate) { graph.settle(*gate, failure(), effects); }
  static FailurePtr failure() { return std::make_shared<Failure>(Failure{Failure::Cause::execution, "the cause"}); }

  void TearDown() override {
    for (const Ref<Gate>& gate : gates_)
      if (!is_done(gate->state())) open(gate.get());
    for (const Ref<Task>& task : tasks_)
      if (!task->has_ended()) run(task.get());
    EXPECT_TRUE(graph.is_idle());
    for (const Ref<Sequence>& sequence : sequences_) EXPECT_EQ(sequence->reference_count(), 1);
  }

  Graph graph;
  Graph::Effects effects;
  Ref<Recording> recording;
  Ref<Handle> data = Handle::allocate(100);

 private:
  Runtime runtime_{nullptr};
  std::vector<Ref<Sequence>> sequences_;
  std::vector<Ref<Gate>> gates_;
  std::vector<Ref<Task>> tasks_;
};

TEST_F(GraphTest, AnotherSequenceDoesNotWaitForATaskThatSignalsUnlessItMetACrowd) {
  for (const std::size_t slices : {2U, 50U}) {
    Sequence& queue = sequence({.ordered = false});
    for (std::size_t slice = 0; slice < slices; ++slice) add(queue, {writes(slice, slice + 1)});
    WorkPtr work = touching({writes(0, 100)});
    work->signals = true;
    Task* polling = add(queue, std::move(work));
    for (Task* slice : ready()) run(slice);
    EXPECT_THAT(ready(), ElementsAre(polling));
    Task* stop = add(sequence(), {writes(0, 1)});
    EXPECT_EQ(ready().size(), slices == 2 ? 1 : 0);
    run(polling);
    ready();
    run(stop);
  }
}

TEST_F(GraphTest, OnlyTasksThatShareAWrittenByteWait) {
  Sequence& queue = sequence();
  Task* low = add(queue, {writes(0, 50)});
  Task* high = add(queue, {writes(50, 100)});
  Task* reader = add(queue, {reads(49, 51)});
  Task* other_reader = add(queue, {reads(0, 50)});
  Task* writer = add(queue, {writes(49, 50)});
  EXPECT_THAT(ready(), ElementsAre(low, high));
  run(low);
  EXPECT_THAT(ready(), ElementsAre(other_reader));
  run(high);
  EXPECT_THAT(ready(), ElementsAre(reader));
  run(reader);
  EXPECT_THAT(ready(), IsEmpty());
  run(other_reader);
  EXPECT_THAT(ready(), ElementsAre(writer));
}

TEST_F(GraphTest, HostMemoryIsDataAndMayAliasAHandle) {
  Sequence& queue = sequence();
  Task* through_pointer = add(queue, {{{Location(data->host() + 10), 4}, Mode::overwrite}});
  Task* through_handle = add(queue, {reads(12, 20)});
  EXPECT_THAT(ready(), ElementsAre(through_pointer));
  run(through_pointer);
  EXPECT_THAT(ready(), ElementsAre(through_handle));
}

TEST_F(GraphTest, ATaskWhoseArgumentsAliasDoesNotWaitForItself) {
  Task* task = add(sequence(), {reads(0, 60), writes(40, 100), reads(50, 70)});
  EXPECT_THAT(ready(), ElementsAre(task));
}

TEST_F(GraphTest, AWaitHoldsBackEveryLaterTaskOfAnOrderedSequence) {
  Sequence& queue = sequence();
  Gate* go = gate();
  Task* waiter = add(queue, {writes(0, 1)}, {go});
  Task* unrelated = add(queue, {writes(1, 2)});
  EXPECT_THAT(ready(), IsEmpty());
  EXPECT_EQ(unrelated->state(), State::queued);
  open(go);
  EXPECT_THAT(ready(), ElementsAre(waiter, unrelated));
}

TEST_F(GraphTest, AHeldTaskGivesNoOrderToOtherSequences) {
  Gate* go = gate();
  Task* consumer = add(sequence(), {writes(0, 100)}, {go});
  Task* producer = add(sequence(), {writes(0, 100)});
  EXPECT_THAT(ready(), ElementsAre(producer));
  open(go);
  EXPECT_THAT(ready(), IsEmpty());
  run(producer);
  EXPECT_THAT(ready(), ElementsAre(consumer));
}

TEST_F(GraphTest, StatesAndCallbacksComeInTheSequencesOrder) {
  Sequence& queue = sequence();
  Task* first = add(queue, {writes(0, 1)});
  Task* second = add(queue, {writes(1, 2)});
  Task* elsewhere = add(sequence(), {writes(2, 3)}, {second});
  std::vector<std::pair<Task*, State>> heard;
  for (Task* task : {second, first}) {
    for (const State state : {State::complete, State::running}) {
      Task::Callback note = [&, task](State given) { heard.emplace_back(task, given); };
      ASSERT_TRUE(Graph::watch(*task, state, note));
    }
  }
  ready();
  run(second);
  EXPECT_EQ(second->state(), State::submitted);
  EXPECT_THAT(ready(), IsEmpty());
  run(first);
  EXPECT_THAT(ready(), ElementsAre(elsewhere));
  for (const Graph::Notice& notice : effects.notices) notice.callback(notice.state);
  EXPECT_THAT(heard, ElementsAre(std::pair(first, State::running), std::pair(first, State::complete),
                                 std::pair(second, State::running), std::pair(second, State::complete)));
}

TEST_F(GraphTest, AFenceOverlapsWithNothingInItsSequence) {
  Sequence& queue = sequence();
  Task* before = add(queue, {writes(0, 1)});
  WorkPtr work = touching({});
  work->is_fence = true;
  Task* fence = add(queue, std::move(work));
  Task* after = add(queue, {writes(1, 2)});
  for (Task* next : {before, fence, after}) {
    EXPECT_THAT(ready(), ElementsAre(next));
    run(next);
  }
}

TEST_F(GraphTest, ATimedSequenceRunsOneTaskAtATime) {
  Sequence& queue = sequence({.timed = true});
  Task* first = add(queue, {writes(0, 1)});
  Task* second = add(queue, {writes(1, 2)});
  EXPECT_THAT(ready(), ElementsAre(first));
  run(first);
  run(second);
  const auto [queued, submitted, started, ended] = second->times();
  EXPECT_TRUE(std::ranges::is_sorted(
      std::array{Clock::time_point{Duration{1}}, queued, first->times().ended, submitted, started, ended}));
}

TEST_F(GraphTest, AFailureFailsWhatIsQueuedBehindItButNotWhatComesLater) {
  Sequence& queue = sequence();
  Gate* go = gate();
  Task* before = add(queue, {writes(0, 1)});
  Task* waiter = add(queue, {writes(1, 2)}, {go, gate()});
  Task* behind = add(queue, {writes(2, 3)});
  Task* elsewhere = add(sequence(), {writes(3, 4)}, {behind});
  cancel(go);
  Task* later = add(queue, {writes(1, 2)});
  EXPECT_THAT(ready(), ElementsAre(before, later));
  run(before);
  run(later);
  EXPECT_EQ(before->state(), State::complete);
  EXPECT_EQ(later->state(), State::complete);
  for (Task* task : {waiter, behind, elsewhere}) {
    ASSERT_EQ(task->state(), State::failed);
    EXPECT_EQ(task->failure().cause, Failure::Cause::dependency);
    EXPECT_EQ(task->failure().message, "an earlier task failed: the cause");
  }
}

TEST_F(GraphTest, AFailedTaskStopsItsDependantsButNotAnotherSequencesTasks) {
  Sequence& queue = sequence();
  Task* failing = add(queue, {writes(0, 10)});
  Task* dependant = add(queue, {writes(0, 10)});
  Task* stranger = add(sequence(), {reads(0, 10)});
  ready();
  run(failing, failure());
  EXPECT_EQ(dependant->state(), State::failed);
  EXPECT_THAT(ready(), ElementsAre(stranger));
  EXPECT_EQ(add(queue, std::vector<Use>{}, {failing})->state(), State::failed);
}

TEST_F(GraphTest, ALongChainOfWaitsFailsWithoutRecursion) {
  Sequence& queue = sequence({.ordered = false});
  Gate* go = gate();
  Task* last = go;
  for (int link = 0; link < 50000; ++link) last = add_empty(queue, Graph::Role::work, {last});
  cancel(go);
  EXPECT_EQ(last->state(), State::failed);
}

TEST_F(GraphTest, InAnUnorderedSequenceOnlyABarrierHoldsLaterTasks) {
  Sequence& queue = sequence({.ordered = false});
  Gate* go = gate();
  Task* held = add(queue, {writes(0, 1)}, {go});
  Task* marker = add_empty(queue, Graph::Role::marker);
  Task* passing = add(queue, {writes(0, 1)});
  Task* barrier = add_empty(queue, Graph::Role::barrier);
  Task* after = add(queue, {writes(1, 2)});
  Task* also_after = add(queue, {writes(2, 3)});
  EXPECT_THAT(ready(), ElementsAre(passing));
  run(passing);
  EXPECT_EQ(passing->state(), State::complete);
  open(go);
  for (Task* next : {held, marker, barrier}) {
    EXPECT_THAT(ready(), ElementsAre(next));
    run(next);
  }
  EXPECT_THAT(ready(), UnorderedElementsAre(after, also_after));
}

TEST_F(GraphTest, ASubmitterCatchesUpWithABacklogOnlyIfAllOfItIsBrief) {
  Sequence& queue = sequence();
  Task* lengthy = add(queue, {writes(0, 1)});
  Task* last = nullptr;
  for (int count = 0; count < 100; ++count) {
    auto work = touching({writes(0, 1)});
    work->expected = Duration{100};
    last = add(queue, std::move(work));
  }
  EXPECT_EQ(Graph::brake(queue), nullptr);
  run(lengthy);
  EXPECT_EQ(Graph::brake(queue), last);
}

TEST_F(GraphTest, ATaskIsOfferedAsAFollowerOnceAllThatItWaitsForAreQueued) {
  Sequence& queue = sequence();
  Task* left = add(queue, {writes(0, 10)});
  Task* right = add(queue, {writes(10, 20)});
  Task* both = add(queue, {reads(0, 20)});
  ready();
  Graph::note_queued(*left, effects);
  EXPECT_THAT(effects.followers, IsEmpty());
  Task* late = add(queue, {reads(0, 10)});
  Graph::note_queued(*right, effects);
  EXPECT_THAT(effects.followers, ElementsAre(late, both));

  graph.hand_back(*both, effects);
  run(left);
  run(right);
  EXPECT_THAT(ready(), ElementsAre(both));
  graph.hand_back(*late, effects);
  EXPECT_THAT(ready(), ElementsAre(late));
}

TEST_F(GraphTest, ALongSequenceBrakesOnlyWhileItCanGoOnAlone) {
  Sequence& queue = sequence();
  Gate* go = gate();
  add(queue, {writes(0, 1)}, {go});
  for (int count = 0; count < 5000; ++count) add(queue, {writes(0, 1)});
  EXPECT_EQ(Graph::brake(queue), nullptr);
  open(go);
  EXPECT_NE(Graph::brake(queue), nullptr);
}

TEST_F(GraphTest, AReplayLooksUpOnlyItsFirstAndLastUses) {
  std::vector<std::vector<Use>> steps(100);
  for (std::size_t step = 0; step < steps.size(); ++step)
    steps[step] = {reads(step % 2, step % 2 + 1), writes(1 - step % 2, 2 - step % 2), reads(50, 100)};
  replay(sequence(), steps);
  for (const RecordedStep& step : recording->steps().subspan(2, 96)) EXPECT_THAT(step.outer_accesses, IsEmpty());
}

TEST_F(GraphTest, WithAReplayATaskIsReadyJustWhenAllThatItConflictsWithHaveEnded) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto any_use = [&] {
    const std::size_t begin = random() % 4, end = begin + 1 + random() % 2;
    return random() % 3 == 0 ? writes(begin, end) : reads(begin, end);
  };
  const auto conflict = [](const Task* one, const Task* other) {
    for (const Access& a : one->work().accesses())
      for (const Access& b : other->work().accesses())
        if ((a.writes() || b.writes()) && a.addresses.begin < b.addresses.end && b.addresses.begin < a.addresses.end)
          return true;
    return false;
  };
  for (int trial = 0; trial < 300; ++trial) {
    Sequence& queue = sequence();
    std::vector<std::vector<Use>> steps(8);
    for (std::vector<Use>& uses : steps) uses = {any_use(), any_use()};
    Gate* start = gate();
    std::vector<Task*> left{add(queue, {any_use()}), add(queue, {any_use()})};
    std::ranges::copy(replay(queue, steps, trial % 2 == 0 ? Waits{start} : Waits{}), std::back_inserter(left));
    left.insert(left.end(), {add(queue, {any_use()}), add(queue, {any_use()}), add(queue, {any_use()})});
    open(start);

    for (std::vector<Task*> offered; !left.empty();) {
      std::ranges::copy(ready(), std::back_inserter(offered));
      std::vector<Task*> free;
      for (auto task = left.begin(); task != left.end(); ++task)
        if (std::none_of(left.begin(), task, [&](const Task* earlier) { return conflict(earlier, *task); }))
          free.push_back(*task);
      ASSERT_THAT(offered, testing::UnorderedElementsAreArray(free)) << "trial " << trial;
      Task* next = free[random() % free.size()];
      run(next);
      std::erase(offered, next);
      std::erase(left, next);
    }
  }
}

}  // namespace
}  // namespace heddle::runtime
