// Memory follows the tasks that are pending, whatever pieces they use. A dependency takes memory as well as time, so
// this bounds both.
#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <random>

#include "tasks/testing.h"

namespace heddle {
namespace {

using Bytes = Matrix<char>;

// An edge from each of this many tasks to each of as many others would take 40 KB a task.
constexpr std::size_t side = 5000;
constexpr std::size_t max_bytes_a_task = 6000;  // Random submatrices take about 4,800.

class Growth : public testing::Test {
 protected:
  static std::size_t heap_bytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }
  std::size_t grown() const { return std::max(heap_bytes(), before_) - before_; }

  // Submits each phase's task for every index, all behind an acquisition.
  template <class... Phases>
  void expect_linear(Phases... phases) {
    {
      const auto held = matrix.acquire_to_write();
      const auto submit = [](auto phase) {
        for (std::size_t index = 0; index < side; ++index) phase(index);
      };
      (submit(phases), ...);
      EXPECT_LT(grown(), sizeof...(phases) * side * max_bytes_a_task);
    }
    wait_all();
  }

  Bytes row(std::size_t index) const { return matrix.slice(by_rows, index, index + 1); }
  Bytes column(std::size_t index) const { return matrix.slice(by_columns, index, index + 1); }
  Bytes trailing(std::size_t index) const { return matrix.slice(by_rows, index, side).slice(by_columns, index, side); }

  const std::unique_ptr<char[]> values = std::make_unique_for_overwrite<char[]>(side * side);  // Never touched.
  const Bytes matrix{std::span(values.get(), side* side), side, side};
  const TaskType<Read<Bytes>> read = TaskType<Read<Bytes>>("read").cpu([](auto) {});
  const TaskType<ReadWrite<Bytes>> write = TaskType<ReadWrite<Bytes>>("write").cpu([](auto) {});
  const TaskType<Commute<Bytes>> commute = TaskType<Commute<Bytes>>("commute").cpu([](auto) {});

 private:
  const std::size_t before_ = (workers(), heap_bytes());
};

TEST_F(Growth, PendingTrailingSubmatrices) {
  expect_linear([&](std::size_t i) { write(trailing(i)); });
}

TEST_F(Growth, RowsAndThenReadersOfTheWhole) {
  expect_linear([&](std::size_t i) { write(row(i)); }, [&](std::size_t) { read(matrix); },
                [&](std::size_t i) { write(row(i)); });
}

TEST_F(Growth, RowsAndThenReadersOfEachPrefix) {
  expect_linear([&](std::size_t i) { write(row(i)); }, [&](std::size_t i) { read(matrix.slice(by_rows, 0, i + 1)); },
                [&](std::size_t i) { write(row(i)); });
}

TEST_F(Growth, RowsAndThenColumns) {
  expect_linear([&](std::size_t i) { write(row(i)); }, [&](std::size_t i) { write(column(i)); },
                [&](std::size_t i) { read(row(i)); });
}

TEST_F(Growth, AReaderOfTheWholeAfterEachRow) {
  expect_linear([&](std::size_t i) { write(row(i)); }, [&](std::size_t i) { write(row(i)), read(matrix); });
}

TEST_F(Growth, CommutativeRowsAndThenCommutativeWholes) {
  expect_linear([&](std::size_t i) { commute(row(i)); }, [&](std::size_t) { commute(matrix); });
}

TEST_F(Growth, RandomSubmatrices) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same in every run.
  const auto some = [&] {
    const auto [top, bottom] = std::minmax({random() % side, random() % side});
    const auto [left, right] = std::minmax({random() % side, random() % side});
    return matrix.slice(by_rows, top, bottom + 1).slice(by_columns, left, right + 1);
  };
  expect_linear([&](std::size_t) { write(some()); }, [&](std::size_t i) { i % 2 ? write(some()) : read(some()); });
}

TEST_F(Growth, FinishedSubmatricesAreForgottenWithNoWaitForAll) {
  for (std::size_t round = 0; round < 10; ++round)
    for (std::size_t i = 0; i < side; ++i) write.run(trailing(i).slice(by_rows, 0, std::min(side - i, 100 + round)));
  for (std::size_t i = 0; i < side; ++i) write.run(trailing(i));
  EXPECT_LT(grown(), 10'000'000U);
}

TEST_F(Growth, FinishedTasksAreForgottenByHandlesThatAreNoLongerUsed) {
  const auto touch = TaskType<Write<Ints>>("touch").cpu([](auto) {});
  std::vector<Ints> handles;
  for (std::size_t handle = 0; handle < 60; ++handle)
    for (const Ints& element : handles.emplace_back(1000).split(1000)) touch(element);
  EXPECT_LT(grown(), 20'000'000U);
  wait_all();
}

TEST_F(Growth, AHandleForEachColumn) {
  matrix.release();
  std::vector<Bytes> columns;
  columns.reserve(side);
  for (std::size_t i = 0; i < side; ++i) columns.emplace_back(std::span(&values[i], side * side - i), side, 1, side);
  EXPECT_LT(grown(), side * max_bytes_a_task);
}

TEST_F(Growth, ATaskAfterVeryManyOthers) {
  // A task whose wait is refused still runs, beside the later counts.
  std::atomic<int> counted = 0;
  std::atomic<int> seen = 0;
  const auto count = TaskType<Commute<Variable<int>>>("count").cpu([&](int& value) { counted = ++value; });
  int total = 0;
  const Variable<int> data(total);
  Call<> last = TaskType<>("last").cpu([&] { seen = counted.load(); });
  std::vector<Call<>> copies;
  {
    const auto held = data.acquire_to_write();
    for (std::size_t i = 0; i < side; ++i) copies.push_back(last = last.after(count(data)));
    EXPECT_LT(grown(), side * max_bytes_a_task);
    for (const std::size_t i : {0U, 15U, 16U, 31U}) EXPECT_REFUSED(copies[i].run(), "would never end");
  }
  wait_all();
  last.run();
  EXPECT_EQ(seen, side);
}

}  // namespace
}  // namespace heddle
