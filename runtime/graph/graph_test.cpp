// The ordering rules, with the test in the place of every worker.
#include "runtime/graph/graph.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "runtime/graph/recording.h"
#include "tests/rigs/runtime.h"

namespace heddle::runtime {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class GraphTest : public testing::Test {
 protected:
  using Waits = std::vector<Task*>;

  Queue& new_queue(QueueOptions options = {}) {
    return *queues_.emplace_back(make_ref<Queue>(WorkerSet{NodeSet(1)}, options));
  }
  Task* user_event() { return user_events_.emplace_back(Task::make_user_event()).get(); }

  Task* add(Queue& to, WorkPtr work, const Waits& waits = {}, Order::Kind kind = Order::Kind::work) {
    return add_in_order(to, std::move(work), {.kind = kind, .waits = waits});
  }
  Task* add_in_order(Queue& to, WorkPtr work, const Order& order) {
    Task& task = *tasks_.emplace_back(Task::make(std::move(work)));
    const BackPressure::Length length = BackPressure::length_of(task.job(), to.workers);
    graph.add(to, task, order, actions);
    to.back_pressure.note(task, length);
    return &task;
  }
  Task* add(Queue& to, std::vector<Use> uses, const Waits& waits = {}) {
    return add(to, touching(std::move(uses)), waits);
  }
  Task* add_empty(Queue& to, Order::Kind kind, const Waits& waits = {}) { return add(to, touching({}), waits, kind); }

  std::vector<Task*> replay(Queue& to, const std::vector<std::vector<Use>>& steps, const Waits& waits = {}) {
    recording = {};
    for (const std::vector<Use>& uses : steps) recording.add(touching(uses));
    recording.close();
    std::vector<Task*> replayed;
    for (const Recording::Step& step : recording.steps()) {
      std::vector<Ref<Task>> follows;
      for (const std::uint32_t earlier : step.follows) follows.emplace_back(replayed[earlier]);
      replayed.push_back(
          add_in_order(to, step.work, {.waits = waits, .follows = follows, .inferred = step.outer_accesses}));
    }
    return replayed;
  }

  // As a front end that works out the order itself adds one.
  Task* add_following(Queue& to, const Waits& earlier, std::uint64_t reports_seen = 0) {
    const std::vector<Ref<Task>> follows(earlier.begin(), earlier.end());
    return add_in_order(to, touching({}),
                        {.follows = follows, .inferred = AccessMask::none(), .reports_seen = reports_seen});
  }

  // The later ends of the task's recorded edges, and of its waits.
  static std::vector<Task*> edges_from(const Task* task) {
    std::vector<Task*> later;
    for (const Task::Edge& edge : task->edges()) later.push_back(edge.later);
    return later;
  }
  static std::vector<Task*> waits_on(const Task* task) {
    std::vector<Task*> later;
    for (const Task::Wait& wait : task->waits()) later.push_back(wait.later.get());
    return later;
  }
  std::vector<Task*> followers() const {
    std::vector<Task*> tasks;
    tasks.reserve(actions.followers.size());
    for (const Graph::Follower& follower : actions.followers) tasks.push_back(follower.task);
    return tasks;
  }

  Use reads(std::size_t begin, std::size_t end) { return {{{*data, begin}, end - begin}, Mode::read}; }
  Use writes(std::size_t begin, std::size_t end) { return {{{*data, begin}, end - begin}, Mode::update}; }

  // Those that have become ready since the last call.
  std::vector<Task*> ready() {
    const auto tasks = std::exchange(actions.ready, {});
    return {tasks.begin(), tasks.end()};
  }
  void run(Task* task, const FailurePtr& failure = nullptr) {
    Graph::start(*task, actions);
    graph.end(*task, failure, actions);
  }
  void open(Task* event) { graph.complete(*event, nullptr, actions); }
  void cancel(Task* event) { graph.complete(*event, failure(), actions); }
  static FailurePtr failure() { return std::make_shared<Failure>(Failure::Cause::execution, "the cause"); }

  void TearDown() override {
    for (const Ref<Task>& event : user_events_)
      if (!is_done(event->state())) open(event.get());
    const auto can_run = [](const Ref<Task>& task) {
      return task->stage() != Task::Stage::blocked && !task->has_executed() && task->unmet_edges() == 0;
    };
    for (const Ref<Task>& task : tasks_)
      if (can_run(task)) run(task.get());
    EXPECT_TRUE(graph.is_idle());
    for (const Ref<Queue>& queue : queues_) EXPECT_EQ(queue->reference_count(), 1);
  }

  Graph graph;
  Graph::Actions actions;
  Recording recording;
  Ref<Handle> data = Handle::allocate(100);

 private:
  std::vector<Ref<Queue>> queues_;
  std::vector<Ref<Task>> user_events_;
  std::vector<Ref<Task>> tasks_;
};

TEST_F(GraphTest, AnotherQueueDoesNotWaitForATaskThatSignalsUnlessItMetACrowd) {
  for (const std::size_t slices : {2U, 50U}) {
    Queue& queue = new_queue({.ordered = false});
    for (std::size_t slice = 0; slice < slices; ++slice) add(queue, {writes(slice, slice + 1)});
    const auto work = touching({writes(0, 100)});
    work->traits.signals = true;
    Task* polling = add(queue, work);
    for (Task* slice : ready()) run(slice);
    EXPECT_THAT(ready(), ElementsAre(polling));
    Task* stop = add(new_queue(), {writes(0, 1)});
    EXPECT_EQ(ready().size(), slices == 2 ? 1 : 0);
    run(polling);
    ready();
    run(stop);
  }
}

TEST_F(GraphTest, AnEdgeLeadsFromTheLastWriterAndToAWriterFromTheReadersSince) {
  Queue& queue = new_queue();
  Task* old_writer = add(queue, {writes(0, 100)});
  Task* writer = add(queue, {writes(0, 50)});
  Task* reader = add(queue, {reads(0, 10), reads(20, 30)});
  Task* other_reader = add(queue, {reads(40, 60)});
  Task* next_writer = add(queue, {writes(0, 45)});
  EXPECT_THAT(edges_from(old_writer), ElementsAre(writer, other_reader));
  EXPECT_THAT(edges_from(writer), ElementsAre(reader, other_reader, next_writer));
  EXPECT_THAT(edges_from(reader), ElementsAre(next_writer));
  EXPECT_THAT(edges_from(other_reader), ElementsAre(next_writer));
  EXPECT_EQ(next_writer->unmet_edges(), 3);
}

TEST_F(GraphTest, AWaitWithinAnOrderedQueueNeedsNoRecordAndABlockedTaskHasNoEdges) {
  Queue& queue = new_queue();
  Task* first = add(queue, {writes(0, 1)});
  add(queue, {writes(1, 2)}, {first});
  Task* elsewhere = add(new_queue(), {writes(0, 2)}, {first});
  EXPECT_THAT(waits_on(first), ElementsAre(elsewhere));
  EXPECT_EQ(elsewhere->stage(), Task::Stage::blocked);
  EXPECT_EQ(elsewhere->unmet_edges(), 0);
}

TEST_F(GraphTest, ATaskFollowsOneOfItsOwnQueueByAnEdgeAndAnyOtherByAWait) {
  Queue& queue = new_queue({.ordered = false});
  Task* own = add(queue, {writes(0, 1)});
  Task* foreign = add(new_queue(), {writes(1, 2)});
  Task* task = add_following(queue, {own, foreign, own});
  EXPECT_THAT(edges_from(own), ElementsAre(task));
  EXPECT_THAT(edges_from(foreign), IsEmpty());
  EXPECT_THAT(waits_on(foreign), ElementsAre(task));
}

TEST_F(GraphTest, AFailurePassesAlongNamedEdgesUnlessItWasReportedBeforeTheTaskCame) {
  Queue& queue = new_queue({.ordered = false, .failures = UntoldFailures::Handling::collect});
  Task* failing = add(queue, {writes(0, 1)});
  Task* inferred = add(queue, {reads(0, 1)});
  Task* slow = add(queue, {writes(1, 2)});
  Task* named = add_following(queue, {failing, slow});
  ready();
  const FailurePtr cause = failure();
  run(failing, cause);
  EXPECT_THAT(ready(), ElementsAre(inferred));
  EXPECT_FALSE(is_done(named->state()));  // It must still outlast the other.
  EXPECT_THAT(queue.untold_failures.take_all(), ElementsAre(cause));

  cause->report = 1;
  Task* unaware = add_following(queue, {named}, 0);
  Task* aware = add_following(queue, {named}, 1);
  run(slow);
  EXPECT_EQ(named->state(), State::failed);
  EXPECT_EQ(&unaware->failure(), cause.get());
  EXPECT_THAT(ready(), ElementsAre(aware));
}

TEST_F(GraphTest, AQueueThatStopsPassesItsFailureToNewTasksUntilThatIsTaken) {
  Queue& queue = new_queue({.failures = UntoldFailures::Handling::stop});
  const FailurePtr cause = failure();
  run(add(queue, {writes(0, 1)}), cause);
  EXPECT_EQ(add(queue, {writes(1, 2)})->state(), State::failed);
  queue.untold_failures.take(*cause);
  EXPECT_EQ(add(queue, {writes(1, 2)})->state(), State::submitted);
}

TEST_F(GraphTest, TasksThatShareAnExclusionHaveNoEdgeAndAreReadyOneAtATime) {
  Queue& queue = new_queue({.ordered = false});
  const std::array shared{make_ref<Exclusion>()};
  Task* first = add_in_order(queue, touching({}), {.exclusions = shared});
  Task* second = add_in_order(queue, touching({}), {.exclusions = shared});
  EXPECT_THAT(edges_from(first), IsEmpty());
  EXPECT_THAT(ready(), ElementsAre(first));
  run(first);
  EXPECT_THAT(ready(), ElementsAre(second));
}

TEST_F(GraphTest, AWindowHasTheTasksThatNeedOnlyItsEarlierOnes) {
  Queue& queue = new_queue();
  Task* foreign = add(new_queue(), {writes(90, 100)});
  const auto add_lined_up = [&](std::vector<Use> uses) {
    Order order;
    Grouping::line_up(queue, order);
    return add_in_order(queue, touching(std::move(uses)), order);
  };
  Task* head = add_lined_up({writes(0, 10)});
  Task* unrelated = add_lined_up({writes(10, 20)});
  add(queue, {writes(50, 60)});
  Task* both = add_lined_up({reads(0, 20)});
  EXPECT_THAT(edges_from(head), ElementsAre(unrelated, both));
  EXPECT_TRUE(Grouping::window_from(*head).may_grow);

  Task* needs_more = add_lined_up({reads(0, 100)});
  EXPECT_THAT(edges_from(foreign), ElementsAre(needs_more));
  EXPECT_THAT(Grouping::window_from(*head).tasks, ElementsAre(head, unrelated, both));
  EXPECT_FALSE(Grouping::window_from(*head).may_grow);
}

TEST_F(GraphTest, OnlyTasksThatShareAWrittenByteWait) {
  Queue& queue = new_queue();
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
  Queue& queue = new_queue();
  Task* through_pointer = add(queue, {{{Location(data->host() + 10), 4}, Mode::overwrite}});
  Task* through_handle = add(queue, {reads(12, 20)});
  EXPECT_THAT(ready(), ElementsAre(through_pointer));
  run(through_pointer);
  EXPECT_THAT(ready(), ElementsAre(through_handle));
}

TEST_F(GraphTest, ATaskWhoseArgumentsAliasDoesNotWaitForItself) {
  Task* task = add(new_queue(), {reads(0, 60), writes(40, 100), reads(50, 70)});
  EXPECT_THAT(ready(), ElementsAre(task));
}

TEST_F(GraphTest, AWaitHoldsBackEveryLaterTaskOfAnOrderedQueue) {
  Queue& queue = new_queue();
  Task* go = user_event();
  Task* waiter = add(queue, {writes(0, 1)}, {go});
  Task* unrelated = add(queue, {writes(1, 2)});
  EXPECT_THAT(ready(), IsEmpty());
  EXPECT_EQ(unrelated->state(), State::queued);
  open(go);
  EXPECT_THAT(ready(), ElementsAre(waiter, unrelated));
}

TEST_F(GraphTest, ABlockedTaskGivesNoOrderToOtherQueues) {
  Task* go = user_event();
  Task* consumer = add(new_queue(), {writes(0, 100)}, {go});
  Task* producer = add(new_queue(), {writes(0, 100)});
  EXPECT_THAT(ready(), ElementsAre(producer));
  open(go);
  EXPECT_THAT(ready(), IsEmpty());
  run(producer);
  EXPECT_THAT(ready(), ElementsAre(consumer));
}

TEST_F(GraphTest, StatesAndCallbacksComeInTheQueuesOrder) {
  Queue& queue = new_queue();
  Task* first = add(queue, {writes(0, 1)});
  Task* second = add(queue, {writes(1, 2)});
  Task* elsewhere = add(new_queue(), {writes(2, 3)}, {second});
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
  for (const Graph::Notice& notice : actions.notices) notice.callback(notice.state);
  EXPECT_THAT(heard, ElementsAre(std::pair(first, State::running), std::pair(first, State::complete),
                                 std::pair(second, State::running), std::pair(second, State::complete)));
}

TEST_F(GraphTest, AFenceOverlapsWithNothingInItsQueue) {
  Queue& queue = new_queue();
  Task* before = add(queue, {writes(0, 1)});
  const auto work = touching({});
  work->traits.is_fence = true;
  Task* fence = add(queue, work);
  Task* after = add(queue, {writes(1, 2)});
  for (Task* next : {before, fence, after}) {
    EXPECT_THAT(ready(), ElementsAre(next));
    run(next);
  }
}

TEST_F(GraphTest, ATimedQueueRunsOneTaskAtATime) {
  Queue& queue = new_queue({.timed = true});
  Task* first = add(queue, {writes(0, 1)});
  Task* second = add(queue, {writes(1, 2)});
  EXPECT_THAT(ready(), ElementsAre(first));
  run(first);
  run(second);
  const auto [queued, submitted, started, ended] = second->times();
  EXPECT_TRUE(std::ranges::is_sorted(
      std::array{Clock::time_point{Duration{1}}, queued, submitted, first->times().ended, started, ended}));
}

TEST_F(GraphTest, AFailureFailsWhatIsQueuedBehindItButNotWhatComesLater) {
  Queue& queue = new_queue();
  Task* go = user_event();
  Task* before = add(queue, {writes(0, 1)});
  Task* waiter = add(queue, {writes(1, 2)}, {go, user_event()});
  Task* behind = add(queue, {writes(2, 3)});
  Task* elsewhere = add(new_queue(), {writes(3, 4)}, {behind});
  cancel(go);
  Task* later = add(queue, {writes(1, 2)});
  EXPECT_THAT(ready(), ElementsAre(before, later));
  run(before);
  run(later);
  EXPECT_EQ(before->state(), State::complete);
  EXPECT_EQ(later->state(), State::complete);
  for (Task* task : {waiter, behind, elsewhere}) {
    ASSERT_EQ(task->state(), State::failed);
    EXPECT_TRUE(task->has_inherited_failure());
    EXPECT_EQ(task->failure().message, "the cause");
  }
}

TEST_F(GraphTest, AFailedTaskStopsItsDependantsButNotAnotherQueuesTasks) {
  Queue& queue = new_queue();
  Task* failing = add(queue, {writes(0, 10)});
  Task* dependant = add(queue, {writes(0, 10)});
  Task* stranger = add(new_queue(), {reads(0, 10)});
  ready();
  run(failing, failure());
  EXPECT_EQ(dependant->state(), State::failed);
  EXPECT_THAT(ready(), ElementsAre(stranger));
  EXPECT_EQ(add(queue, std::vector<Use>{}, {failing})->state(), State::failed);
}

TEST_F(GraphTest, ALongChainOfWaitsFailsWithoutRecursion) {
  Queue& queue = new_queue({.ordered = false});
  Task* go = user_event();
  Task* last = go;
  for (int link = 0; link < 50000; ++link) last = add_empty(queue, Order::Kind::work, {last});
  cancel(go);
  EXPECT_EQ(last->state(), State::failed);
}

TEST_F(GraphTest, InAnUnorderedQueueOnlyABarrierHoldsLaterTasks) {
  Queue& queue = new_queue({.ordered = false});
  Task* go = user_event();
  Task* held = add(queue, {writes(0, 1)}, {go});
  Task* marker = add_empty(queue, Order::Kind::marker);
  Task* passing = add(queue, {writes(0, 1)});
  Task* barrier = add_empty(queue, Order::Kind::barrier);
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
  Queue& queue = new_queue();
  Task* lengthy = add(queue, {writes(0, 1)});
  Task* last = nullptr;
  for (int count = 0; count < 100; ++count) {
    auto work = touching({writes(0, 1)});
    work->expected = Duration{100};
    last = add(queue, work);
  }
  EXPECT_EQ(queue.back_pressure.task_to_await(queue), nullptr);
  run(lengthy);
  EXPECT_EQ(queue.back_pressure.task_to_await(queue), last);
}

TEST_F(GraphTest, ATaskIsOfferedAsAFollowerOnceAllThatItWaitsForAreQueued) {
  Queue& queue = new_queue();
  Task* left = add(queue, {writes(0, 10)});
  Task* right = add(queue, {writes(10, 20)});
  Task* both = add(queue, {reads(0, 20)});
  ready();
  Graph::note_on_stream(*left, actions);
  EXPECT_THAT(actions.followers, IsEmpty());
  Task* late = add(queue, {reads(0, 10)});
  Graph::note_on_stream(*right, actions);
  EXPECT_THAT(followers(), ElementsAre(late, both));

  Graph::start(*both, actions);
  graph.hand_back(*both, actions);
  EXPECT_EQ(both->stage(), Task::Stage::registered);
  run(left);
  run(right);
  EXPECT_THAT(ready(), ElementsAre(both));
  graph.hand_back(*late, actions);
  EXPECT_THAT(ready(), ElementsAre(late));
}

TEST_F(GraphTest, AFollowerTakesTheStreamOfThoseThatItFollowsIfTheyShareOne) {
  Task* left = add(new_queue(), {writes(0, 10)});
  Task* right = add(new_queue(), {writes(10, 20)});
  Queue& third = new_queue();
  Task* behind_right = add(third, {reads(10, 20)});
  add(third, {reads(0, 20)});
  ready();
  ASSERT_NE(left->job().stream, right->job().stream);
  for (Task* task : {left, right}) Graph::note_on_stream(*task, actions);
  EXPECT_THAT(followers(), ElementsAre(behind_right));
  EXPECT_EQ(behind_right->job().stream, right->job().stream);
  graph.hand_back(*behind_right, actions);
  run(left);
  run(right);
}

TEST_F(GraphTest, ALongQueuePushesBackOnlyWhileItCanGoOnAlone) {
  Queue& queue = new_queue();
  Task* go = user_event();
  add(queue, {writes(0, 1)}, {go});
  for (int count = 0; count < 5000; ++count) add(queue, {writes(0, 1)});
  EXPECT_EQ(queue.back_pressure.task_to_await(queue), nullptr);
  open(go);
  EXPECT_NE(queue.back_pressure.task_to_await(queue), nullptr);
}

TEST_F(GraphTest, AReplayLooksUpOnlyItsFirstAndLastUses) {
  std::vector<std::vector<Use>> steps(100);
  for (std::size_t step = 0; step < steps.size(); ++step)
    steps[step] = {reads(step % 2, step % 2 + 1), writes(1 - step % 2, 2 - step % 2), reads(50, 100)};
  replay(new_queue(), steps);
  for (const Recording::Step& step : recording.steps().subspan(2, 96))
    EXPECT_EQ(step.outer_accesses, AccessMask::none());
}

TEST_F(GraphTest, WithAReplayATaskIsReadyJustWhenAllThatItConflictsWithHaveEnded) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto any_use = [&] {
    const std::size_t begin = random() % 4, end = begin + 1 + random() % 2;
    return random() % 3 == 0 ? writes(begin, end) : reads(begin, end);
  };
  const auto conflict = [](const Task* one, const Task* other) {
    for (const Access& a : one->job().work->accesses())
      for (const Access& b : other->job().work->accesses())
        if ((a.writes() || b.writes()) && a.addresses.begin < b.addresses.end && b.addresses.begin < a.addresses.end)
          return true;
    return false;
  };
  for (int trial = 0; trial < 300; ++trial) {
    Queue& queue = new_queue();
    std::vector<std::vector<Use>> steps(8);
    for (std::vector<Use>& uses : steps) uses = {any_use(), any_use()};
    Task* start = user_event();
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
