#include "tests/simulation/catalogue.h"

#include <fmt/format.h>

#include <random>

#include "tests/simulation/heft.h"
#include "tests/simulation/simulator.h"

namespace heddle::simulation {
namespace {

using enum runtime::Mode;
using runtime::NodeSet;

constexpr std::uint64_t mebibyte = 1 << 20;
constexpr double nvlink_rate = 100;
constexpr double ethernet_rate = 3;
constexpr Duration round_trip = std::chrono::microseconds(300);  // Most of it is the ranks' sleeps between polls.

double real(std::uint64_t count) { return static_cast<double>(count); }

void read_back(Job& job, BufferId buffer, int priority = 0) {
  job.steps.push_back({.uses = {{buffer, read}}, .priority = priority});
}

double makespan(const Machine& machine, const Job& job, NodeSet nodes, std::uint32_t seeds = 1) {
  Duration sum{};
  for (std::uint32_t seed = 1; seed <= seeds; ++seed)
    sum += Simulator(machine, {.nodes = nodes, .seed = seed}).run_once_learned(job).makespan;
  return static_cast<double>(sum.count()) / seeds;
}

}  // namespace

Machine like_gpus(std::uint32_t cores, std::size_t gpus, double peer_rate) {
  return {
      .name = fmt::format("{} cores, {} GPU{}{}", cores, gpus, gpus > 1 ? "s" : "", peer_rate > 0 ? " as peers" : ""),
      .cores = cores,
      .gpus = std::vector(gpus, Gpu{"fast", 7000, 800, 32768 * mebibyte}),
      .memory_rate = std::min(200.0, 5.0 * cores),
      .peer_rate = peer_rate};
}

Machine like_hosts(std::uint32_t hosts) {
  Machine machine = like_gpus(32, 0, ethernet_rate);
  for (std::uint32_t host = 1; host < hosts; ++host)
    machine.gpus.push_back({.name = "CPU",
                            .memory_bytes = 262144 * mebibyte,
                            .remote = mpi::Link{mpi::HostId(host), round_trip, ethernet_rate}});
  return machine;
}

std::vector<Machine> machines() {
  Machine unlike = like_gpus(16, 2);
  unlike.name = "16 cores, 2 unlike GPUs";
  unlike.gpus[1] = {"slow", 2000, 300, 16384 * mebibyte};
  return {like_gpus(4, 1),
          like_gpus(128, 1),
          unlike,
          like_gpus(32, 2, 12),
          like_gpus(64, 4),
          like_gpus(64, 4, nvlink_rate),
          like_gpus(128, 8, nvlink_rate)};
}

// In double precision. As is usual, a task is the more urgent the earlier the column that it writes is needed.
Job cholesky(std::uint32_t tiles, std::uint64_t tile_side) {
  Job job{.name = "Cholesky", .has_one_core_tasks = true};
  for (std::uint32_t index = 0; index < tiles * tiles; ++index) job.add_buffer(tile_side * tile_side * 8);
  const auto tile = [&](std::uint32_t row, std::uint32_t column) { return BufferId(row * tiles + column); };
  const double cube = real(tile_side * tile_side * tile_side);
  const auto add = [&](const char* kernel, std::vector<BufferAccess> uses, double flops, double efficiency,
                       std::uint32_t lateness) {
    job.steps.push_back({.kernel = kernel,
                         .uses = std::move(uses),
                         .flops = flops,
                         .gpu_efficiency = efficiency,
                         .priority = -static_cast<int>(lateness)});
  };
  for (std::uint32_t k = 0; k < tiles; ++k) {
    add("potrf", {{tile(k, k), update}}, cube / 3, 0.1, 3 * k);
    for (std::uint32_t row = k + 1; row < tiles; ++row)
      add("trsm", {{tile(k, k), read}, {tile(row, k), update}}, cube, 0.5, 2 * k + row);
    for (std::uint32_t row = k; row < tiles; ++row) read_back(job, tile(row, k));
    for (std::uint32_t column = k + 1; column < tiles; ++column) {
      add("syrk", {{tile(column, k), read}, {tile(column, column), update}}, cube, 0.9, k + 2 * column);
      for (std::uint32_t row = column + 1; row < tiles; ++row)
        add("gemm", {{tile(row, k), read}, {tile(column, k), read}, {tile(row, column), update}}, 2 * cube, 1,
            k + column + row);
    }
  }
  return job;
}

// Each frame passes through a stage that suits the CPU, two that suit a GPU, and one that is bound by memory.
Job pipeline() {
  Job job{"Pipeline"};
  constexpr std::uint64_t bytes = 32 * mebibyte;
  for (int frame = 0; frame < 96; ++frame) {
    BufferId from = job.add_buffer(bytes / 8);
    for (Step step :
         {Step{.kernel = "decode", .flops = 5e8, .gpu_efficiency = 0.005}, Step{.kernel = "filter", .flops = 2e10},
          Step{.kernel = "match", .flops = 4e10, .gpu_efficiency = 0.6},
          Step{.kernel = "blend", .bytes = 4.0 * bytes}}) {
      const BufferId to = job.add_buffer(bytes);
      step.uses = {{std::exchange(from, to), read}, {to, overwrite}};
      job.steps.push_back(step);
    }
    read_back(job, from);
  }
  return job;
}

Job stencil(int steps, std::uint64_t side) {
  Job job{"Stencil"};
  const std::uint64_t bytes = side * side * 4;
  std::pair grids{job.add_buffer(bytes), job.add_buffer(bytes)};
  for (int step = 0; step < steps; ++step, std::swap(grids.first, grids.second))
    job.steps.push_back({.kernel = "stencil",
                         .uses = {{grids.first, read, side * 4}, {grids.second, overwrite}},
                         .flops = 2 * real(bytes),
                         .bytes = 2 * real(bytes),
                         .slabs = side / 4});
  read_back(job, grids.first);
  return job;
}

// Independent tasks of four kinds, and of sizes that differ sixteenfold.
Job mixed_bag() {
  Job job{"Mixed bag"};
  const std::array kinds{
      Step{.kernel = "dense", .flops = 2000}, Step{.kernel = "branchy", .flops = 100, .gpu_efficiency = 0.01},
      Step{.kernel = "streaming", .bytes = 3}, Step{.kernel = "middling", .flops = 300, .gpu_efficiency = 0.2}};
  std::minstd_rand random(7);  // NOLINT(bugprone-random-generator-seed): the same job every time.
  for (int task = 0; task < 400; ++task) {
    const std::uint64_t bytes = (4 + random() % 61) * mebibyte;
    Step step = kinds[random() % kinds.size()];
    step.flops *= real(bytes);
    step.bytes *= real(bytes);
    step.uses = {{job.add_buffer(bytes), update}};
    job.steps.push_back(step);
    read_back(job, step.uses[0].buffer);
  }
  return job;
}

Job vector_sum() {
  Job job{"Vector sum"};
  constexpr std::uint64_t bytes = 256 * mebibyte;
  for (int sum = 0; sum < 16; ++sum) {
    const BufferId total = job.add_buffer(bytes);
    job.steps.push_back({.kernel = "sum",
                         .uses = {{job.add_buffer(bytes), read}, {job.add_buffer(bytes), read}, {total, overwrite}},
                         .flops = bytes / 4.0,
                         .bytes = 3.0 * bytes,
                         .slabs = bytes / 1024});
    read_back(job, total);
  }
  return job;
}

Job matrix_product(std::uint64_t side) {
  Job job{"Matrix product"};
  const auto matrix = [&] { return job.add_buffer(side * side * 4); };
  const BufferId product = matrix();
  job.steps.push_back({.kernel = "product",
                       .uses = {{matrix(), read}, {matrix(), read, side * side * 4}, {product, overwrite}},
                       .flops = 2 * real(side * side * side),
                       .slabs = side / 16});
  read_back(job, product);
  return job;
}

std::vector<Job> jobs() { return {cholesky(), pipeline(), stencil(), mixed_bag(), vector_sum()}; }

Job stencil_in_place(int steps, std::uint64_t side) {
  Job job = stencil(steps, side);
  job.steps.pop_back();
  job.steps.front().uses.erase(job.steps.front().uses.begin());
  return job;
}

Job bag(int tasks, Duration time_on_a_host, std::uint64_t bytes) {
  const Machine host = like_hosts(1);
  Job job{"Bag"};
  for (int task = 0; task < tasks; ++task) {
    const BufferId buffer = job.add_buffer(bytes);
    job.steps.push_back({.kernel = "task",
                         .uses = {{buffer, update}},
                         .flops = static_cast<double>(time_on_a_host.count()) * host.core_flops * host.cores});
    read_back(job, buffer);
  }
  return job;
}

std::vector<Job> cluster_jobs() {
  using namespace std::chrono_literals;
  const auto named = [](const char* name, Job job) {
    job.name = name;
    return job;
  };
  return {named("Stencil of 131,072², in place", stencil_in_place(100, 131072)),
          named("Stencil of 32,768², in place", stencil_in_place(100, 32768)),
          named("Stencil of 32,768², sent and read back", stencil(300, 32768)),
          named("Matrix product of 131,072²", matrix_product(131072)),
          named("Matrix product of 32,768²", matrix_product(32768)),
          named("Bag of 2,000 tasks of 100 ms on 1 MiB", bag(2000, 100ms, mebibyte)),
          named("Bag of 2,000 tasks of 2 ms on 4 KiB", bag(2000, 2ms, 4096))};
}

Comparison compare(const Machine& machine, const Job& job, std::uint32_t seeds) {
  const double whole_machine = makespan(machine, job, NodeSet().set(), seeds);
  // The first GPU is the fastest.
  const double best_device = std::min(makespan(machine, job, 0b01, seeds), makespan(machine, job, 0b10, seeds));
  return {whole_machine / static_cast<double>(heft_makespan(machine, job).count()), whole_machine / best_device};
}

double speed_up_on_four(const Job& job) {
  const Machine machine = like_gpus(64, 4);
  return makespan(machine, job, 0b00010) / makespan(machine, job, 0b11110);
}

double speed_up_on_hosts(const Job& job, std::uint32_t hosts) {
  return makespan(like_hosts(1), job, NodeSet().set()) / makespan(like_hosts(hosts), job, NodeSet().set());
}

}  // namespace heddle::simulation
