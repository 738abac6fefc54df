// Races Heddle's tasks against StarPU's in one process: the cost of a task, and a tiled Cholesky factorisation.
#include <fmt/format.h>
#include <heddle/heddle.h>
#include <malloc.h>
#include <starpu.h>

#include <chrono>
#include <functional>
#include <limits>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "examples/cholesky.h"

namespace heddle::benchmark {
namespace {

constexpr int rounds = 5;
constexpr std::size_t counters = 64;
using Counter = Variable<long>;
using Run = std::function<double()>;  // Gives its seconds, without setting up and checking.

void require(bool holds, const char* complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

template <class Action>
double seconds(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The best times of runs taken in turn. StarPU's idle workers spin, so they are paused while Heddle runs.
std::pair<double, double> race(const Run& ours, const Run& theirs) {
  std::pair best{std::numeric_limits<double>::max(), std::numeric_limits<double>::max()};
  for (int round = 0; round < rounds; ++round) {
    best.first = std::min(best.first, ours());
    starpu_resume();
    best.second = std::min(best.second, theirs());
    starpu_pause();
  }
  return best;
}

starpu_codelet codelet(starpu_cpu_func_t function, std::initializer_list<starpu_data_access_mode> modes) {
  starpu_codelet made;
  starpu_codelet_init(&made);
  made.cpu_funcs[0] = function;
  made.nbuffers = static_cast<int>(modes.size());
  std::ranges::copy(modes, made.modes);
  return made;
}

// The quickest of StarPU's ways to submit.
void submit(starpu_codelet& type, std::initializer_list<starpu_data_handle_t> handles, int priority = 0) {
  starpu_task* task = starpu_task_create();
  task->cl = &type;
  task->priority = priority;
  std::ranges::copy(handles, task->handles);
  require(starpu_task_submit(task) == 0, "StarPU refused a task");
}

// With one handle, each task adds 1 to the first counter. With three, it reads two of the counters and adds 1 to
// another, so that about 20 tasks are independent at any time.
struct Pattern {
  const char* name;
  std::size_t handles;

  static std::array<std::size_t, 3> operands(std::size_t task) {
    return {(task + 21) % counters, (task + 43) % counters, task % counters};
  }
  void check(const std::vector<long>& values, std::size_t tasks) const {
    long sum = 0;
    for (const long value : values) sum += value;
    require(sum == static_cast<long>(handles == 0 ? 0 : tasks), "the counts are wrong");
  }

  double on_heddle(std::size_t tasks) const {
    const auto empty = TaskType<>("empty").cpu([] {});
    const auto one = TaskType<ReadWrite<Counter>>("one").cpu([](long& to) { ++to; });
    const auto three = TaskType<Read<Counter>, Read<Counter>, ReadWrite<Counter>>("three").cpu(
        [](const long&, const long&, long& to) { ++to; });
    std::vector<long> values(counters);
    std::vector<Counter> data(values.begin(), values.end());
    const double time = seconds([&] {
      for (std::size_t task = 0; task < tasks; ++task) {
        const auto [a, b, to] = operands(task);
        handles == 0 ? empty() : handles == 1 ? one(data[0]) : three(data[a], data[b], data[to]);
      }
      wait_all();
    });
    data.clear();
    check(values, tasks);
    return time;
  }

  double on_starpu(std::size_t tasks) const {
    starpu_codelet empty = codelet([](void**, void*) {}, {});
    starpu_codelet one = codelet([](void** data, void*) { ++counter(data[0]); }, {STARPU_RW});
    starpu_codelet three = codelet([](void** data, void*) { ++counter(data[2]); }, {STARPU_R, STARPU_R, STARPU_RW});
    std::vector<long> values(counters);
    std::vector<starpu_data_handle_t> data(counters);
    for (std::size_t at = 0; at < counters; ++at)
      starpu_variable_data_register(&data[at], STARPU_MAIN_RAM, reinterpret_cast<uintptr_t>(&values[at]), sizeof(long));
    const double time = seconds([&] {
      for (std::size_t task = 0; task < tasks; ++task) {
        const auto [a, b, to] = operands(task);
        handles == 0   ? submit(empty, {})
        : handles == 1 ? submit(one, {data[0]})
                       : submit(three, {data[a], data[b], data[to]});
      }
      starpu_task_wait_for_all();
    });
    for (starpu_data_handle_t handle : data) starpu_data_unregister(handle);
    check(values, tasks);
    return time;
  }

  static long& counter(void* interface) { return *reinterpret_cast<long*>(STARPU_VARIABLE_GET_PTR(interface)); }
};

void race_tasks() {
  constexpr std::size_t tasks = 100'000;
  fmt::print("{:16}{:>14}{:>14}{:>8}{:>20}{:>22}\n", "Tasks a second", "Heddle", "StarPU", "Ratio", "Time of 10x tasks",
             "Bytes kept after them");
  for (const Pattern& pattern : {Pattern{"empty", 0}, {"chain", 1}, {"three handles", 3}}) {
    const auto [ours, theirs] =
        race([&] { return pattern.on_heddle(tasks); }, [&] { return pattern.on_starpu(tasks); });
    const auto before = static_cast<long>(mallinfo2().uordblks);
    double one_long = 0;
    double ten_short = 0;
    for (int run = 0; run < 20; ++run) {
      ten_short += pattern.on_heddle(tasks);
      if (run % 10 == 5) one_long += pattern.on_heddle(10 * tasks);
    }
    fmt::print("{:16}{:14.0f}{:14.0f}{:7.1f}x{:19.1f}x{:22}\n", pattern.name, tasks / ours, tasks / theirs,
               theirs / ours, 10 * one_long / ten_short, static_cast<long>(mallinfo2().uordblks) - before);
  }
}

// Both run the same machine code, on the tiles of one matrix, with the same priorities.
struct Cholesky {
  std::size_t size;
  std::size_t tile;
  std::size_t row_stride = size + 8;

  static inline auto* volatile factor = cholesky::factor;
  static inline auto* volatile solve = cholesky::solve;
  static inline auto* volatile update_upper = cholesky::update_upper;
  static inline auto* volatile update = cholesky::update;

  template <class Factorise>
  double checked(Factorise factorise) const {
    std::vector<double> values = cholesky::matrix_of_ones_factor(size, row_stride);
    const double time = factorise(values);
    require(cholesky::is_ones_factor(values, size, row_stride), "the factor is wrong");
    return time;
  }

  double on_heddle(std::vector<double>& values) const {
    cholesky::Tasks tasks;
    tasks.factor.cpu(factor);
    tasks.solve.cpu(solve);
    tasks.update_upper.cpu(update_upper);
    tasks.update.cpu(update);
    const Matrix<double> matrix(values, size, size, row_stride);
    return seconds([&] {
      tasks.submit(matrix, size / tile);
      wait_all();
    });
  }

  static cholesky::Tile view(void* tile) {
    return {reinterpret_cast<double*>(STARPU_MATRIX_GET_PTR(tile)),
            {{1, STARPU_MATRIX_GET_NY(tile), STARPU_MATRIX_GET_NX(tile)}, {0, STARPU_MATRIX_GET_LD(tile)}}};
  }

  double on_starpu(std::vector<double>& values) const {
    starpu_codelet factors = codelet([](void** at, void*) { factor(view(at[0])); }, {STARPU_RW});
    starpu_codelet solves = codelet([](void** at, void*) { solve(view(at[0]), view(at[1])); }, {STARPU_R, STARPU_RW});
    starpu_codelet upper_updates =
        codelet([](void** at, void*) { update_upper(view(at[0]), view(at[1])); }, {STARPU_R, STARPU_RW});
    starpu_codelet updates = codelet([](void** at, void*) { update(view(at[0]), view(at[1]), view(at[2])); },
                                     {STARPU_R, STARPU_R, STARPU_RW});
    const std::size_t count = size / tile;
    std::vector<starpu_data_handle_t> handles(count * count);
    const auto at = [&](std::size_t i, std::size_t j) -> starpu_data_handle_t& { return handles[i * count + j]; };
    const auto side = static_cast<std::uint32_t>(tile);
    for (std::size_t i = 0; i < count; ++i)
      for (std::size_t j = 0; j < count; ++j)
        starpu_matrix_data_register(&at(i, j), STARPU_MAIN_RAM,
                                    reinterpret_cast<uintptr_t>(&values[(i * row_stride + j) * tile]),
                                    static_cast<std::uint32_t>(row_stride), side, side, sizeof(double));
    const double time = seconds([&] {
      for (std::size_t k = 0; k < count; ++k) {
        submit(factors, {at(k, k)}, 2);
        for (std::size_t j = k + 1; j < count; ++j) submit(solves, {at(k, k), at(k, j)}, 1);
        for (std::size_t i = k + 1; i < count; ++i) {
          submit(upper_updates, {at(k, i), at(i, i)}, i == k + 1);
          for (std::size_t j = i + 1; j < count; ++j) submit(updates, {at(k, i), at(k, j), at(i, j)}, i == k + 1);
        }
      }
      starpu_task_wait_for_all();
    });
    for (starpu_data_handle_t handle : handles) starpu_data_unregister(handle);
    return time;
  }
};

void race_cholesky() {
  fmt::print("{:16}{:>14}{:>14}{:>8}\n", "Cholesky, ms", "Heddle", "StarPU", "Ratio");
  for (const Cholesky& job :
       {Cholesky{512, 8}, {1024, 16}, {1536, 32}, {1536, 64}, {2048, 128}, {2048, 256}, {2048, 512}}) {
    const auto [ours, theirs] = race([&] { return job.checked([&](auto& values) { return job.on_heddle(values); }); },
                                     [&] { return job.checked([&](auto& values) { return job.on_starpu(values); }); });
    fmt::print("{:16}{:14.1f}{:14.1f}{:7.2f}x\n", fmt::format("{} by {}", job.size, job.tile), ours * 1e3, theirs * 1e3,
               theirs / ours);
  }
}

}  // namespace
}  // namespace heddle::benchmark

int main(int count, char** arguments) try {
  using namespace heddle::benchmark;
  const std::string_view only = count > 1 ? arguments[1] : "";
  require(count == 1 || (count == 2 && (only == "tasks" || only == "cholesky")),
          "usage: heddle-task-race [tasks|cholesky]");
  heddle::set_worker_count(heddle::WorkerKind::cuda, 0);
  starpu_conf configuration;
  starpu_conf_init(&configuration);
  configuration.ncuda = configuration.nopencl = 0;
  const std::size_t cores = heddle::workers().size();
  require(starpu_init(&configuration) == 0, "StarPU does not start");
  fmt::print("Heddle has {} workers, and StarPU {}.{} has {}.\n", cores, STARPU_MAJOR_VERSION, STARPU_MINOR_VERSION,
             starpu_worker_get_count());
  starpu_pause();
  if (only != "cholesky") race_tasks();
  if (only != "tasks") race_cholesky();
  starpu_resume();
  starpu_shutdown();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
