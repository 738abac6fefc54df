// Tasks that split. A test of something that must happen waits for it, and so hangs if it does not.
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <latch>
#include <optional>

#include "tasks/testing.h"

namespace heddle {
namespace {

using Pieces = std::function<void(const Ints&)>;

// Always splits, by the function that it is given.
template <class Parameter>
TaskType<Parameter, Pieces> parent() {
  return TaskType<Parameter, Pieces>("parent").split([](const Ints& x, const Pieces& function) { function(x); });
}

template <class Parameter = ReadWrite<Ints>>
TaskType<Parameter, Function> call_on() {
  return TaskType<Parameter, Function>("child").may_block().cpu([](auto, const Function& function) { function(); });
}

TaskType<ReadWrite<Ints>, int> append_digit() {
  return TaskType<ReadWrite<Ints>, int>("append digit").cpu([](std::span<int> x, int digit) {
    for (int& value : x) value = 10 * value + digit;
  });
}

std::size_t core_count() {
  return static_cast<std::size_t>(std::ranges::count(workers(), WorkerKind::cpu, &Worker::kind));
}

// Its tasks write down which way they ran.
enum Way { whole = 1, in_pieces };
TaskType<Write<Ints>> either_way() {
  return TaskType<Write<Ints>>("either way").cpu([](std::span<int> x) { x[0] = whole; }).split([](const Ints& x) {
    kernels().fill(x, in_pieces);
  });
}

int way_of(const Call<Write<Ints>>& type) {
  const Ints way(1);
  type.run(way);
  return values_of(way)[0];
}

TEST(Recursion, ATaskSplitsOnlyWhileAWorkerWouldBeIdle) {
  wait_all();
  std::latch finish(1);
  for (std::size_t busy = 0; busy + 1 < core_count(); ++busy) {
    EXPECT_EQ(way_of(either_way()), in_pieces) << busy;
    EXPECT_EQ(way_of(either_way().on(workers().front())), whole) << busy;
    call().on(workers()[busy + 1])([&] { finish.wait(); });
  }
  EXPECT_EQ(way_of(either_way()), whole);
  finish.count_down();
  wait_all();
  EXPECT_EQ(way_of(either_way()), core_count() > 1 ? in_pieces : whole);
}

TEST(Recursion, AKernelLeavesNoCoreIdle) {
  const auto program = OpenClProgram::from_source("kernel void k(global int* x) { x[0] = 1; }");
  const auto type =
      TaskType<Write<Ints>>("kernel").opencl(program, "k").split([](const Ints& x) { kernels().fill(x, in_pieces); });
  EXPECT_EQ(way_of(type.on(WorkerKind::cpu)), whole);
  EXPECT_EQ(way_of(type), workers().size() > core_count() ? in_pieces : whole);
}

TEST(Recursion, ChildrenCountTheirSiblingsButNotTheirParent) {
  for (const std::size_t count : {core_count() - 1, core_count()}) {
    if (count == 0) continue;
    // They stay in the load until all have started.
    std::latch started(static_cast<std::ptrdiff_t>(count));
    std::atomic<std::size_t> splits = 0;
    const auto child = TaskType<>("sibling").may_block().cpu([&] { started.arrive_and_wait(); }).split([&] {
      ++splits;
      started.arrive_and_wait();
    });
    TaskType<>("siblings")
        .split([&] {
          for (std::size_t made = 0; made < count; ++made) child();
        })
        .run();
    EXPECT_EQ(splits, count < core_count() ? count : 0);
  }
}

TEST(Recursion, ThePredicateEndsIt) {
  std::vector<int> values(8);
  TaskType<ReadWrite<Ints>, int> halve("halve");
  halve.split(
      [&](const Ints& x, int depth) {
        for (const Ints& half : x.split(2)) half.size() == 1 ? append_digit()(half, depth) : halve(half, depth + 1);
      },
      [](Shape<1> x, int) { return x.size() > 1; });
  halve(Ints(values), 1);
  EXPECT_THAT(values, Each(3));
  EXPECT_THROW(halve(Ints(values).slice(0, 1), 1), NoWorker);
  EXPECT_EQ(way_of(either_way().split([](const Ints&) { FAIL(); }, [](auto) { return false; })), whole);
}

TEST(Recursion, ItGoesToAnyDepth) {
  constexpr int depth = 20'000;
  TaskType<ReadWrite<Variable<int>>, int> nest("nest");
  const auto count = TaskType<ReadWrite<Variable<int>>>("count").cpu([](int& x) { ++x; });
  nest.split([&](const Variable<int>& x, int left) {
    if (left != 0) count(x), nest(x, left - 1);
  });
  int total = 0;
  nest(Variable<int>(total), depth);
  EXPECT_EQ(total, depth);
}

TEST(Recursion, ChildrenComeBeforeTasksThatWereSubmittedBeforeTheSplit) {
  std::vector<int> values(2);
  {
    const Ints data(values);
    const auto held = data.acquire_to_write();
    append_digit()(data, 1);
    parent<ReadWrite<Ints>>()(data, [](const Ints& x) {
      append_digit()(x.slice(0, 1), 2);
      kernels().shift.on(node(0))(x, 1);
    });
    append_digit()(data, 4);
  }
  EXPECT_THAT(values, ElementsAre(134, 24));
}

TEST(Recursion, ALaterTaskWaitsOnlyForTheChildrenThatItConflictsWith) {
  if (core_count() < 2) GTEST_SKIP() << "a child blocks";
  std::vector<int> values(4);
  const Ints data(values);
  std::latch finish(1);
  const Pieces inner = [&](const Ints& x) {
    call_on<Commute<Ints>>()(x.slice(0, 1), [&] { finish.wait(); });
    append_digit()(x.slice(1, 3), 1);
  };
  std::optional<Task> split, before_the_split, named;
  {
    const auto held = data.acquire_to_write();
    split = parent<ReadWrite<Ints>>()(data, [&](const Ints& x) { parent<ReadWrite<Ints>>()(x, inner); });
    call_on<Commute<Ints>>()(data.slice(0, 1), [&] { EXPECT_TRUE(finish.try_wait()); });
    before_the_split = append_digit()(data.slice(1, 2), 2);
    named = append_digit().after(*split)(data.slice(3, 4), 5);
  }
  before_the_split->wait();
  append_digit().run(data.slice(2, 3), 3);
  const Task behind = append_digit()(data.slice(0, 1), 4);
  EXPECT_FALSE(split->is_done() || named->is_done() || behind.is_done());
  finish.count_down();
  data.release();
  EXPECT_THAT(values, ElementsAre(4, 12, 13, 5));
}

TEST(Recursion, ALaterTaskFollowsAllOfVeryManyChildren) {
  std::vector<int> values(1000);
  {
    const Ints data(values);
    const auto held = data.acquire_to_write();
    parent<ReadWrite<Ints>>()(data, [append = append_digit()](const Ints& x) {
      for (const Ints& piece : x.split(x.size())) append(piece, 1);
    });
    append_digit()(data, 2);
  }
  EXPECT_THAT(values, Each(12));
}

TEST(Recursion, ChildrenMayUseNewDataScratchAndOtherHandlesToWhatWasDeclared) {
  std::vector<int> values = counting(4);
  const Ints data(values);
  const auto reverse = TaskType<ReadWrite<Ints>, Scratch<Ints>>("reverse").cpu([](auto x, auto scratch) {
    std::ranges::reverse_copy(x, scratch.begin());
    std::ranges::copy(scratch, x.begin());
  });
  const auto split = [&](const Ints& x, const Scratch<Ints>& scratch, std::unique_ptr<int> by) {
    const Ints copy(x.size());
    kernels().copy(x, copy);
    parent<ReadWrite<Ints>>()(copy, [by = *by](const Ints& y) { kernels().shift(y, by); });
    reverse(data.slice(0, 3), scratch);
    kernels().add(x, copy);
  };
  TaskType<ReadWrite<Ints>, Scratch<Ints>, std::unique_ptr<int>>("extras").split(split)(
      data.slice(0, 3), Scratch<Ints>(3), std::make_unique<int>(10));
  data.release();
  EXPECT_THAT(values, ElementsAre(12, 12, 12, 3));
}

TEST(Recursion, PiecesOfBlocksAndEmptyDataKeepTheirShapes) {
  std::vector<int> values(32);
  const auto set = TaskType<ReadWrite<Block<int>>>("set").cpu(
      [](BlockView<int> x) { x.slice(by_planes, 0, 1).slice(by_rows, 1, 2)(0, 0, 0) = 1; });
  const auto split = [&](const Block<int>& x, const Ints& empty) {
    EXPECT_EQ(empty.size(), 0U);
    set(x.slice(by_columns, 1, 2));
    kernels().zero(empty);
  };
  const Block<int> block(values, 2, 3, 4, 16, 5);
  TaskType<ReadWrite<Block<int>>, Write<Ints>>("shapes").split(split)(
      block.slice(by_planes, 1, 2).slice(by_rows, 1, 3).slice(by_columns, 2, 4), Ints(0));
  block.release();
  EXPECT_EQ(std::ranges::count(values, 1), 1);
  EXPECT_EQ(values[16 + 2 * 5 + 3], 1);
}

TEST(Recursion, ChildrenInheritWorkersAndPriority) {
  const Worker last_core = workers()[core_count() - 1];
  DrivenWorker driven(last_core);
  std::vector<int> order;
  const auto note = TaskType<int>("note").may_block().cpu([&](int name) {
    EXPECT_EQ(this_worker(), last_core);
    order.push_back(name);
  });
  TaskType<>("urgent").split([&] { note(1), note.priority(-4)(2); }).priority(5).on(last_core)();
  note.priority(3).on(last_core)(3);
  wait_all();
  EXPECT_THAT(order, ElementsAre(1, 3, 2));
}

TEST(Recursion, AChildsExceptionIsItsAncestors) {
  std::vector<int> values(2);
  const Ints data(values);
  const Pieces inner = [](const Ints& x) {
    call_on()(x.slice(0, 1), [] { throw std::range_error("the cause"); });
    append_digit()(x.slice(0, 1), 1);
    append_digit()(x.slice(1, 2), 2);
  };
  const Task split = parent<ReadWrite<Ints>>()(data, [&](const Ints& x) { parent<ReadWrite<Ints>>()(x, inner); });
  const Task later = append_digit()(data, 3);
  EXPECT_THROW(split.wait(), std::range_error);
  EXPECT_THROW(later.wait(), std::range_error);
  wait_all();
  append_digit()(data, 4);
  EXPECT_THAT(values_of(data), ElementsAre(4, 24));
}

TEST(Recursion, ASplitFunctionsExceptionStopsAllThatFollows) {
  std::vector<int> values(2);
  const Ints data(values);
  {
    const auto held = data.acquire_to_write();
    parent<ReadWrite<Ints>>()(data, [](const Ints& x) {
      append_digit()(x.slice(0, 1), 1);
      throw std::range_error("the cause");
    });
    append_digit()(data.slice(1, 2), 2);
  }
  EXPECT_THROW(wait_all(), std::range_error);
  EXPECT_THAT(values_of(data), ElementsAre(1, 0));
}

TEST(Recursion, ATaskThatFollowsAFailureDoesNotSplit) {
  std::vector<int> values(1);
  const Ints data(values);
  call_on()(data, [] { throw std::range_error("the cause"); });
  EXPECT_THROW(parent<ReadWrite<Ints>>().run(data, [](const Ints&) { FAIL(); }), std::range_error);
}

TEST(Recursion, ChildrenAreKeptToWhatTheirParentDeclared) {
  std::vector<int> values(4);
  const Ints data(values);
  const Ints declared = data.slice(0, 2);
  const Ints other(1);
  const auto changer = parent<ReadWrite<Ints>>();
  const Kernels& all = kernels();
  EXPECT_REFUSED(changer.run(declared, [&](const Ints&) { all.zero(other); }),
                 "argument 1 of task 'zero' has data that its parent 'parent' did not declare");
  EXPECT_REFUSED(changer.run(declared, [&](const Ints& x) { all.add(x, data.slice(1, 3)); }),
                 "argument 2 of task 'add' has");
  EXPECT_REFUSED(parent<Read<Ints>>().run(declared, [&](const Ints& x) { all.zero(x); }), "'parent' may only read");
  EXPECT_REFUSED(parent<Write<Ints>>().run(declared, [&](const Ints& x) { all.shift(x, 1); }),
                 "has the data as a Write");
  EXPECT_REFUSED(
      changer.run(data, [&](const Ints& x) { changer(x.slice(0, 1), [&all, x](const Ints&) { all.zero(x); }); }),
      "did not declare");
  EXPECT_REFUSED(changer.run(declared, [](const Ints& x) { values_of(x); }), "a task cannot acquire");

  const auto contribute = TaskType<Reduction<Ints>, int>("contribute").opencl(all.program, "shift");
  const Reduction<Ints> outer(declared, all.zero, all.add);
  EXPECT_REFUSED(changer.run(declared, [&](const Ints&) { contribute(outer, 1); }), "other side of a split function");
  EXPECT_THAT(values_of(data), Each(0));
}

TEST(Recursion, ChildrenMayFollowOnlyEachOther) {
  std::atomic<int> steps = 0;
  const auto split = TaskType<Function>("follow").split([](const Function& function) { function(); });
  split.run([&] {
    call().after(call()([&] { steps = 1; }))([&] { steps = 2 * steps; }).then([&](const auto&) { ++steps; });
  });
  EXPECT_EQ(steps, 3);
  const Task stranger = call()([] {});
  EXPECT_REFUSED(split.run([&] { call().after(stranger)([] {}); }), "can follow only its other children");
  wait_all();
}

TEST(Recursion, ItsHandlesServeOnlyInTheSplitFunction) {
  std::vector<int> values(1);
  std::vector<Ints> kept;
  parent<ReadWrite<Ints>>().run(Ints(values), [&](const Ints& x) { kept = {x, Ints(1)}; });
  for (const Ints& handle : kept) {
    EXPECT_REFUSED(kernels().zero(handle), "only in that function");
    EXPECT_REFUSED(handle.acquire_to_write(), "only in that function");
    EXPECT_REFUSED(handle.release(), "only in that function");
  }
}

TEST(Recursion, TracesShowChildrenAndTheirParent) {
  // The child process starts this test again, with the variable already set.
  const auto name = std::filesystem::temp_directory_path() / ("heddle-recursion-" + std::to_string(getpid()) + ".json");
  setenv("HEDDLE_TRACE", name.c_str(), 0);
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto traced = [] {
    parent<Write<Ints>>().run(Ints(1), [](const Ints& x) { call_on<Write<Ints>>()(x, [] {}); });
    std::exit(0);
  };
  EXPECT_EXIT(traced(), testing::ExitedWithCode(0), "");
  unsetenv("HEDDLE_TRACE");
  std::string trace;
  std::getline(std::ifstream(name), trace, '\0');
  std::filesystem::remove(name);
  EXPECT_THAT(trace, testing::ContainsRegex("\"parent\"[^\n]*split into tasks"));
  EXPECT_THAT(trace, testing::HasSubstr("\"child\""));
}

}  // namespace
}  // namespace heddle
