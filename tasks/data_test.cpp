// Handles, partitions, reductions, layouts and OpenCL's buffers.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <array>
#include <atomic>
#include <random>
#include <thread>

#include "tasks/testing.h"

namespace heddle {
namespace {

TEST(Data, TheHomeHasTheValuesOnceTheLastHandleHasGone) {
  std::vector<int> values = counting(4);
  {
    const Ints tail = Ints(values).slice(1, 4);
    for (std::size_t turn = 0; turn < 4; ++turn) kernels().shift.on(node(turn))(tail, 10);
  }
  EXPECT_THAT(values, ElementsAre(0, 41, 42, 43));
}

TEST(Data, TheHostCanAcquireItBetweenTasksAndTasksWaitMeanwhile) {
  const Ints data(3);
  kernels().fill.on(node(0))(data, 1);
  {
    const auto held = data.slice(1, 3).acquire_to_write();
    const Task blocked = kernels().shift.on(node(1))(data, 10);
    EXPECT_REFUSED(blocked.wait(), "would never end");
    EXPECT_REFUSED(wait_all(), "would never end");
    EXPECT_REFUSED(data.acquire(), "would never end");
    EXPECT_REFUSED(data.release(), "while it is acquired");
    held(1) += 5;
  }
  const auto read = data.acquire();
  kernels().copy.on(node(2)).run(data, Ints(3));
  wait_all();
  EXPECT_THAT(values_of(data), ElementsAre(11, 11, 16));
}

TEST(Data, ALongSeriesBehindAnAcquisitionDoesNotHoldUpItsSubmitter) {
  const auto count = TaskType<ReadWrite<Variable<int>>>("count").cpu([](int& value) { ++value; });
  int total = 0;
  const Variable<int> data(total);
  count.run(data);
  {
    const auto held = data.acquire();
    for (int task = 0; task < 10000; ++task) count(data);
    EXPECT_EQ(*held, 1);
  }
  data.release();
  EXPECT_EQ(total, 10001);
}

TEST(Data, AcquiringToReadHoldsBackNoReaders) {
  int value = 0;
  const Variable<int> data(value);
  const auto held = data.acquire();
  std::atomic<bool> are_submitted = false;
  const auto read = TaskType<Read<Variable<int>>>("read").may_block().cpu([&](int) { are_submitted.wait(false); });
  for (int task = 0; task < 40; ++task) read(data);
  are_submitted = true;
  are_submitted.notify_all();
  EXPECT_NO_THROW(wait_all());
}

TEST(Data, BadShapesAndUsesAreRefusedWithTheirCause) {
  std::vector<int> values(12);
  EXPECT_REFUSED(Matrix<int>(values, 3, 4, 3), "row stride of 3");
  EXPECT_REFUSED(Block<int>(values, 2, 2, 2, 3, 2), "plane stride of 3");
  EXPECT_REFUSED(Matrix<int>(values, 3, 4, 5), "spans 56 bytes");
  EXPECT_REFUSED(Block<int>(1UL << 32, 1UL << 32, 1UL << 32), "more than memory can hold");
  EXPECT_REFUSED(Ints(device_memory(workers()[0].node(), values.data(), 1)), "given the host's");
  EXPECT_REFUSED(Ints(4).acquire(), "never been written");
  EXPECT_REFUSED(kernels().shift(Ints(4), 1), "never been written");

  const Matrix<int> left(values, 3, 2, 4);
  const Matrix<int> right(std::span(values).subspan(2), 3, 2, 4);
  EXPECT_REFUSED(Vector<const int>(values), "already wraps");
  EXPECT_REFUSED(left.slice(by_rows, 2, 4), "from 2 to 4");
  EXPECT_REFUSED(left.split(by_rows, 0), "not 0");
  EXPECT_REFUSED(left.split_into(by_columns, {1}), "add up to 1");
  EXPECT_REFUSED(left.split_into(by_columns, {1, SIZE_MAX}), "more than the extent");
  left.release();
  right.release();
  EXPECT_REFUSED(left.slice(by_rows, 0, 1).acquire(), "has been released");
  const Vector<const int> one(values);
  EXPECT_EQ(Vector<const int>(values).size(), 12U);
  kernels().copy.run(one.slice(3, 3), Ints(0));
}

// Random pieces of a padded block, in every mode and on every node, against the same steps taken in order.
TEST(Data, AnyPartitionsAtOnceBehaveAsIfTasksRanInOrder) {
  using Cube = Block<unsigned>;
  using Sum = Variable<unsigned>;
  const auto each = [](auto view, auto visit) {
    for (std::size_t at = 0; at < view.size(); ++at)
      visit(view(at / view.columns() / view.rows(), at / view.columns() % view.rows(), at % view.columns()));
  };
  const auto mix = TaskType<ReadWrite<Cube>, unsigned>("mix").opencl(kernels().program, "mix");
  const auto total = TaskType<Read<Cube>, Commute<Sum>>("total").opencl(kernels().program, "total");
  const auto shift = [&](BlockView<unsigned> view, unsigned by) { each(view, [&](unsigned& x) { x += by; }); };
  const auto commute = TaskType<Commute<Cube>, unsigned>("commute").cpu(shift);
  const auto reduce = TaskType<Reduction<Cube>, unsigned>("reduce").cpu(shift);
  const auto zero = TaskType<Write<Cube>>("zero cube").cpu([&](auto view) { each(view, [](unsigned& x) { x = 0; }); });
  const auto combine = TaskType<ReadWrite<Cube>, Read<Cube>>("combine").cpu(
      [&](auto to, auto from) { each(to, [next = from.data()](unsigned& x) mutable { x += *next++; }); });

  for (unsigned seed = 0; seed < 6; ++seed) {
    std::mt19937 random(seed);
    std::vector<unsigned> values(4 * 50, 7);
    std::vector<unsigned> expected = values;
    unsigned expected_sum = 0;
    unsigned sum = 0;
    const Cube cube(values, 4, 5, 6, 50, 8);
    const Sum summed(sum);
    for (unsigned step = 0; step < 150; ++step) {
      const auto some = [&](std::size_t extent) {
        const std::size_t begin = random() % extent;
        return random() % 2 ? std::pair{0UL, extent} : std::pair{begin, begin + 1 + random() % (extent - begin)};
      };
      const std::array at{some(4), some(5), some(6)};
      const Cube piece = cube.slice(by_planes, at[0].first, at[0].second)
                             .slice(by_rows, at[1].first, at[1].second)
                             .slice(by_columns, at[2].first, at[2].second);
      const BlockView<unsigned> model(&expected[at[0].first * 50 + at[1].first * 8 + at[2].first], piece_of(piece));
      const unsigned repeats = random() % 8 == 0 ? 40 : 1;
      switch (random() % 8) {
        case 0:
          for (unsigned k = 0; k < repeats; ++k) commute(piece, step), shift(model, step);
          break;
        case 1: {
          const Reduction<Cube> into(piece, zero, combine);
          for (unsigned k = 0; k < repeats; ++k) reduce(into, step), shift(model, step);
          break;
        }
        case 2:
        case 3:
          for (unsigned k = 0; k < repeats; ++k) {
            total.on(node(random()))(piece, summed);
            each(model, [&](unsigned x) { expected_sum += x; });
          }
          break;
        case 4:
          if (step % 4 == 0) ASSERT_EQ(piece.acquire_to_write()(0, 0, 0)++, model(0, 0, 0)++) << seed << " " << step;
          break;
        default: mix.on(node(random()))(piece, step); each(model, [&](unsigned& x) { x = x * 3 + step; });
      }
    }
    cube.release();
    summed.release();
    ASSERT_EQ(values, expected) << seed;
    ASSERT_EQ(sum, expected_sum) << seed;
  }
}

// One task at a time is held back, and exactly those that a chain of conflicts ties to it must be held back with it.
TEST(Data, TasksWaitForEachOtherExactlyWhenTheyShareAnElementThatOneWrites) {
  using Grid = Matrix<char>;
  const auto read = TaskType<Read<Grid>, Read<Ints>, Read<Ints>>("read").cpu([](auto, auto, auto) {});
  const auto write = TaskType<ReadWrite<Grid>, Read<Ints>, Read<Ints>>("write").cpu([](auto, auto, auto) {});
  struct Step {
    std::size_t top, bottom, left, right;
    bool writes, is_held_back;
    Task task;
  };
  constexpr std::size_t size = 40;
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    std::vector<char> values(size * size);
    const Grid grid(values, size, size);
    const Ints start(1);
    const Ints late(1);
    const auto late_held = late.acquire_to_write();
    std::vector<Step> steps;
    {
      const auto start_held = start.acquire_to_write();
      const std::size_t chosen = random() % 150;
      for (std::size_t index = 0; index < 250; ++index) {
        // Small writers first, so that the wide uses after them follow many at once.
        const std::size_t longest = index < 150 || random() % 2 ? 2 : size;
        const std::size_t top = random() % size;
        const std::size_t left = random() % size;
        const std::size_t bottom = std::min(size, top + 1 + random() % longest);
        const std::size_t right = std::min(size, left + 1 + random() % longest);
        const bool writes = random() % (longest == size ? 20 : 2) == 0 || index < 120;
        const bool is_held_back = index == chosen || std::ranges::any_of(steps, [&](const Step& step) {
                                    return step.is_held_back && (writes || step.writes) && top < step.bottom &&
                                           step.top < bottom && left < step.right && step.left < right;
                                  });
        const Grid piece = grid.slice(by_rows, top, bottom).slice(by_columns, left, right);
        const Ints also = index == chosen ? late : start;
        steps.push_back({top, bottom, left, right, writes, is_held_back,
                         writes ? write(piece, start, also) : read(piece, start, also)});
      }
    }
    for (const Step& step : steps) {
      if (step.is_held_back)
        ASSERT_THROW(step.task.wait(), Error) << seed << " " << &step - steps.data();
      else
        ASSERT_NO_THROW(step.task.wait()) << seed << " " << &step - steps.data();
    }
  }
}

TEST(Data, CommutativeTasksOnOverlappingPiecesNeverRunAtOnce) {
  const auto bump = TaskType<Commute<Ints>>("bump").may_block().cpu([](std::span<int> x) {
    const std::vector before(x.begin(), x.end());
    std::this_thread::yield();
    std::ranges::transform(before, x.begin(), [](int value) { return value + 1; });
  });
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same in every run.
  std::vector<int> values(200);
  std::vector<int> expected = values;
  const Ints data(values);
  {
    const auto held = data.acquire_to_write();
    for (int task = 0; task < 600; ++task) {
      const std::size_t begin = random() % values.size();
      const std::size_t end = std::min(values.size(), begin + 1 + random() % (task % 10 == 0 ? values.size() : 4));
      bump(data.slice(begin, end));
      for (std::size_t at = begin; at < end; ++at) ++expected[at];
    }
  }
  data.release();
  EXPECT_EQ(values, expected);
}

TEST(Data, WithNoHomeItKnowsWhichElementsHaveBeenWritten) {
  using Grid = Matrix<int>;
  const auto write = TaskType<Write<Grid>>("write").cpu([](auto) {});
  const auto combine = TaskType<ReadWrite<Grid>, Read<Grid>>("combine").cpu([](auto, auto) {});
  const auto reduce = TaskType<Reduction<Grid>>("reduce").cpu([](auto) {});
  constexpr std::size_t size = 12;
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const Grid grid(size, size);
    std::array<bool, size * size> is_written{};
    for (int step = 0; step < 120; ++step) {
      const std::size_t top = random() % size;
      const std::size_t left = random() % size;
      const Grid piece = grid.slice(by_rows, top, std::min(size, top + 1 + random() % 4))
                             .slice(by_columns, left, std::min(size, left + 1 + random() % 4));
      const auto flag = [&](std::size_t at) -> bool& {
        return is_written[(top + at / piece.columns()) * size + left + at % piece.columns()];
      };
      std::size_t written = 0;
      for (std::size_t at = 0; at < piece.size(); ++at) written += flag(at);
      if (step % 2 == 0) {
        write(piece);
        for (std::size_t at = 0; at < piece.size(); ++at) flag(at) = true;
      } else if (written == 0) {
        EXPECT_REFUSED(piece.acquire(), "never been written");
      } else if (written < piece.size()) {
        EXPECT_REFUSED(reduce(Reduction<Grid>(piece, write, combine)), "only part");
      } else {
        EXPECT_NO_THROW(reduce(Reduction<Grid>(piece, write, combine)));
      }
    }
  }
  wait_all();
}

TEST(Data, SplitsAreEvenOrAsAsked) {
  const auto sizes = [](const std::vector<Ints>& parts) {
    std::vector<std::size_t> all(parts.size());
    std::ranges::transform(parts, all.begin(), [](const Ints& part) { return part.size(); });
    return all;
  };
  EXPECT_THAT(sizes(Ints(11).split(3)), ElementsAre(4, 4, 3));
  EXPECT_THAT(sizes(Ints(11).split_into({1, 10})[1].split_into({7, 0, 3})), ElementsAre(7, 0, 3));
}

TEST(Reductions, AddToTheOldValueOrStartFromTheIdentity) {
  const auto contribute = TaskType<Reduction<Ints>, int>("contribute").opencl(kernels().program, "shift");
  const Ints data(2);
  const Reduction<Ints> sum(data, kernels().zero, kernels().add);
  for (const int expected : {5050, 10100}) {
    for (int term = 1; term <= 100; ++term) contribute.on(node(static_cast<std::size_t>(term)))(sum, term);
    EXPECT_THAT(values_of(data), Each(expected));
  }
  const auto both = TaskType<Reduction<Ints>, Read<Ints>>("both").opencl(kernels().program, "add");
  EXPECT_REFUSED(both(sum, data), "must not overlap argument 2");
  const Ints partly(2);
  kernels().zero(partly.slice(0, 1));
  EXPECT_REFUSED(contribute(Reduction<Ints>(partly, kernels().zero, kernels().add), 1), "only part");
}

// The second layout is the first, reversed.
TEST(Layouts, AreConvertedOnlyWhenATaskNeedsOneThatIsOutOfDate) {
  using Both = Layouts<Ints, Ints>;
  std::atomic<int> conversions = 0;
  const auto reverse = TaskType<Read<Ints>, Write<Ints>>("reverse").cpu([&](auto from, auto to) {
    std::ranges::reverse_copy(from, to.begin());
    ++conversions;
  });
  const auto add_second = TaskType<ReadWrite<Both>, Read<Ints>>("add second").opencl(kernels().program, "add");
  const auto copy_second = TaskType<Read<Both>, Write<Ints>>("copy second").opencl(kernels().program, "copy");
  const auto fill_second = TaskType<Write<Both>, int>("fill second").opencl(kernels().program, "fill");
  const auto bump_first = TaskType<ReadWrite<Both>>("bump first").cpu([](std::span<int> x) { x[0] += 100; });
  const auto expect_conversions = [&](int count) {
    wait_all();
    EXPECT_EQ(conversions.exchange(0), count);
  };

  std::vector<int> values = counting(3);
  std::vector<int> terms{10, 20, 30};
  const Ints first(values);
  const Ints term(terms);
  const Ints seen(3);
  const Both both(first, Ints(3), reverse, reverse);
  bump_first(both);
  expect_conversions(0);
  copy_second.on(node(0))(both, seen);
  EXPECT_THAT(values_of(seen), ElementsAre(2, 1, 100));
  EXPECT_THAT(values_of(first), ElementsAre(100, 1, 2));
  add_second.on(node(1))(both, term);
  add_second.on(node(2))(both, term);
  expect_conversions(1);
  EXPECT_THAT(values_of(first.slice(0, 2)), ElementsAre(160, 41));
  copy_second(both, seen);
  bump_first(both);
  expect_conversions(1);
  fill_second.on(node(0))(both, 5);
  expect_conversions(0);
  first.release();
  EXPECT_THAT(values, Each(5));
}

class WithOpenCl : public testing::TestWithParam<cl_command_queue_properties> {
 protected:
  void SetUp() override {
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    ASSERT_EQ(clGetPlatformIDs(1, &platform, nullptr), CL_SUCCESS);
    ASSERT_EQ(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), CL_SUCCESS);
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    const std::array<cl_queue_properties, 3> properties{CL_QUEUE_PROPERTIES, GetParam(), 0};
    queue = clCreateCommandQueueWithProperties(context, device, properties.data(), nullptr);
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof result, nullptr, nullptr);
  }
  void TearDown() override {
    clFinish(queue);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
  }
  cl_int read() {
    return clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof result, result.data(), 0, nullptr, nullptr);
  }

  std::array<int, 2> result{};
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  cl_mem buffer = nullptr;
};

TEST_P(WithOpenCl, TasksAreOrderedAmongTheQueuesCommandsEvenWhileThoseAreHeld) {
  const Ints data(opencl_buffer<int>(queue, buffer));
  cl_event gate = clCreateUserEvent(context, nullptr);
  const int three = 3;
  ASSERT_EQ(clEnqueueFillBuffer(queue, buffer, &three, sizeof three, 0, sizeof result, 1, &gate, nullptr), CL_SUCCESS);
  const Ints other(2);
  kernels().copy.on(node(0))(data, other);
  kernels().shift.on(node(1))(other, 1);
  kernels().add.on(node(2))(data.slice(1, 2), other.slice(0, 1));
  const auto contribute = TaskType<Reduction<Ints>, int>("contribute").opencl(kernels().program, "shift");
  contribute(Reduction<Ints>(data, kernels().zero, kernels().add), 10);
  clSetUserEventStatus(gate, CL_COMPLETE);
  clReleaseEvent(gate);
  ASSERT_EQ(read(), CL_SUCCESS);
  EXPECT_THAT(result, ElementsAre(13, 17));
  EXPECT_REFUSED(opencl_buffer<int>(queue, reinterpret_cast<cl_mem>(queue)), "not a live cl_mem");
}

TEST_P(WithOpenCl, AFailedTaskFailsTheCommandsQueuedBehindIt) {
  const Ints data(opencl_buffer<int>(queue, buffer));
  cl_event later = nullptr;
  {
    const auto held = data.acquire_to_write();
    TaskType<Write<Ints>>("fail").cpu([](auto) { throw std::range_error("the cause"); })(data);
    clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof result, result.data(), 0, nullptr, &later);
  }
  EXPECT_THROW(wait_all(), std::range_error);
  EXPECT_NE(clWaitForEvents(1, &later), CL_SUCCESS);
  clReleaseEvent(later);
  kernels().fill(data, 2);
  EXPECT_THAT(values_of(data), Each(2));
}

TEST_P(WithOpenCl, AWaitForATaskThatIsQueuedBehindABlockedOneIsRefused) {
  const Ints data(opencl_buffer<int>(queue, buffer));
  {
    const auto held = data.slice(0, 1).acquire_to_write();
    kernels().fill(data.slice(0, 1), 1);
    EXPECT_REFUSED(kernels().fill.run(data.slice(1, 2), 2), "would never end");
  }
  EXPECT_THAT(values_of(data), ElementsAre(1, 2));
}

TEST_P(WithOpenCl, ABlockingCommandBehindItsThreadsAcquisitionFails) {
  const Ints data(opencl_buffer<int>(queue, buffer));
  const auto held = data.acquire_to_write();
  kernels().fill(data, 1);
  EXPECT_NE(read(), CL_SUCCESS);
  EXPECT_REFUSED(wait_all(), "an OpenCL call would have waited for ever");
}

TEST_P(WithOpenCl, ATaskThatWaitsForItsOwnQueueFails) {
  const Ints data(opencl_buffer<int>(queue, buffer));
  std::atomic<bool> is_submitted = false;
  cl_int status = CL_SUCCESS;
  TaskType<Write<Ints>>("finish").may_block().cpu([&](auto) { is_submitted.wait(false), status = clFinish(queue); })(
      data);
  is_submitted = true;
  is_submitted.notify_all();
  EXPECT_REFUSED(wait_all(), "queued behind it");
  EXPECT_NE(status, CL_SUCCESS);
}

TEST_P(WithOpenCl, ARecursiveTasksChildrenHaveItsPlaceInTheQueue) {
  const Ints data(opencl_buffer<int>(queue, buffer));
  cl_event gate = clCreateUserEvent(context, nullptr);
  const int three = 3;
  ASSERT_EQ(clEnqueueFillBuffer(queue, buffer, &three, sizeof three, 0, sizeof result, 1, &gate, nullptr), CL_SUCCESS);
  TaskType<ReadWrite<Ints>>("in a queue").split([](const Ints& x) {
    kernels().shift.on(node(0))(x.slice(0, 1), 1);
    kernels().add.on(node(1))(x.slice(1, 2), x.slice(0, 1));
  })(data);
  clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof result, result.data(), 0, nullptr, nullptr);
  clSetUserEventStatus(gate, CL_COMPLETE);
  clReleaseEvent(gate);
  ASSERT_EQ(clFinish(queue), CL_SUCCESS);
  EXPECT_THAT(result, ElementsAre(4, 7));
  const auto on_both = TaskType<Read<Ints>, Write<Ints>>("on both").split([](const Ints&, const Ints&) {});
  EXPECT_REFUSED(on_both(data, Ints(opencl_buffer<int>(queue, buffer))), "two handles to the same part of a buffer");
}

TEST_P(WithOpenCl, AChildThatWaitsForItsParentsQueueFails) {
  const Ints data(opencl_buffer<int>(queue, buffer));
  std::atomic<bool> is_submitted = false;
  TaskType<Write<Ints>>("finishing").split([&](const Ints&) {
    call()([&] { is_submitted.wait(false), clFinish(queue); });
  })(data);
  is_submitted = true;
  is_submitted.notify_all();
  EXPECT_REFUSED(wait_all(), "queued behind it");
  EXPECT_NE(clFinish(queue), CL_SUCCESS);
}

TEST_P(WithOpenCl, ItsWaitsDriveADrivenWorker) {
  const Ints data(opencl_buffer<int>(queue, buffer));
  const DrivenWorker driven(workers().front());
  TaskType<Write<Ints>>("driven").cpu([](std::span<int> x) { x[0] = x[1] = 4; }).on(workers().front())(data);
  ASSERT_EQ(read(), CL_SUCCESS);
  EXPECT_THAT(result, Each(4));
}

INSTANTIATE_TEST_SUITE_P(Queues, WithOpenCl,
                         testing::Values(0, CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));

}  // namespace
}  // namespace heddle
