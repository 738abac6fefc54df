// Estimates pi from random shots at a square, with a generator for each worker, scratch memory and a reduction.
#include <heddle/heddle.h>

#include <chrono>
#include <cmath>
#include <numbers>
#include <random>
#include <vector>

#include "report.h"

using namespace heddle;
using Count = unsigned long long;

// In monte_carlo.cu. Takes the next numbers from the seed's streams, and advances `used`.
void shoot_with_cuda(CudaStream stream, DeviceView<float, 1> points, DeviceView<Count, 0> hits, Count seed,
                     Count& used);

struct alignas(128) Generator {  // NOLINT(bugprone-random-generator-seed): each worker seeds its own.
  std::mt19937 on_cpu;
  Count used_on_gpu;
};

bool example() {
  std::vector<Generator> generators(workers().size());
  on_each_worker([&](Worker worker) { generators[worker.index()].on_cpu.seed(worker.index() + 1); });

  auto shoot = TaskType<Scratch<Vector<float>>, Reduction<Variable<Count>>>("shoot");
  shoot.cpu([&](std::span<float> points, Count& hits) {
    std::mt19937& generator = generators[this_worker().index()].on_cpu;
    for (float& coordinate : points) coordinate = static_cast<float>(generator()) * 0x1p-32F;
    for (std::size_t i = 0; i < points.size(); i += 2)
      hits += points[i] * points[i] + points[i + 1] * points[i + 1] < 1;
  });
#ifdef WITH_CUDA
  if (cuda_runtime_works())
    shoot.cuda([&](CudaStream stream, DeviceView<float, 1> points, DeviceView<Count, 0> hits) {
      const std::size_t worker = this_worker().index();
      shoot_with_cuda(stream, points, hits, worker + 1, generators[worker].used_on_gpu);
    });
#endif
  const auto zero = TaskType<Write<Variable<Count>>>("zero").cpu([](Count& count) { count = 0; });
  const auto add =
      TaskType<ReadWrite<Variable<Count>>, Read<Variable<Count>>>("add counts").cpu([](Count& to, const Count& from) {
        to += from;
      });

  constexpr std::size_t tasks = 128;
  constexpr std::size_t shots_in_task = 1 << 16;
  const Scratch<Vector<float>> points(2 * shots_in_task);
  const Variable<Count> hits;
  const Reduction sum(hits, zero, add);
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t task = 0; task < tasks; ++task) shoot(points, sum);
  const double pi = 4 * static_cast<double>(*hits.acquire()) / (tasks * shots_in_task);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  std::printf("Pi is about %.4f, at %.3g shots a second.\n", pi, tasks * shots_in_task / time.count());
  return std::abs(pi - std::numbers::pi) < 0.005;  // Nine standard deviations, and a fifth of one task's hits.
}

int main() { return report(example); }
