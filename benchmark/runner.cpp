#include "benchmark/runner.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <random>

namespace heddle::benchmark {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr Seconds least_time{1.0};
constexpr int least_runs = 2;

template <class Visitor>
void with_type(Element element, Visitor visit) {
  switch (element) {
    case Element::u8: return visit(std::uint8_t{});
    case Element::u32: return visit(std::uint32_t{});
    case Element::f32: return visit(float{});
    case Element::f64: return visit(double{});
  }
}

class Runner {
 public:
  Runner(const Workload& workload, const Contestant& contestant)
      : workload_(workload), queue_(contestant.open(workload)) {
    std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every platform must get the same data.
    for (const auto& [name, array] : workload.arrays) {
      with_type(array.element, [&]<class T>(T) {
        std::vector<T> data(array.count);
        std::ranges::generate(data,
                              [&] { return std::is_integral_v<T> ? T(random()) : T(double(random() >> 8) * 0x1p-24); });
        queue_->add_buffer(name, std::as_bytes(std::span(data)));
      });
    }
    for (const Step& step : workload.setup) queue_->prepare(step)();
    queue_->finish();
    for (const Step& step : workload.timed)
      commands_.push_back(step.kernel.empty() ? [this] { queue_->finish(); } : queue_->prepare(step));
  }

  Seconds run() {
    const Clock::time_point start = Clock::now();
    for (std::size_t turn = 0; turn < workload_.repeat; ++turn)
      for (const auto& enqueue : commands_) enqueue();
    queue_->finish();
    return Clock::now() - start;
  }

  std::vector<double> read(const std::string& name) {
    const Array& array = workload_.arrays.at(name);
    std::vector<double> values;
    with_type(array.element, [&]<class T>(T) {
      std::vector<T> data(array.count);
      queue_->read(name, std::as_writable_bytes(std::span(data)));
      values.assign(data.begin(), data.end());
    });
    return values;
  }

 private:
  const Workload& workload_;
  std::unique_ptr<Queue> queue_;
  std::vector<std::function<void()>> commands_;
};

}  // namespace

Measurement measure(const Workload& workload, const Contestant& contestant) {
  Runner runner(workload, contestant);
  runner.run();
  Measurement measurement;
  for (const auto& [name, share] : workload.checks) measurement.results[name] = runner.read(name);

  Seconds best = Seconds::max();
  const Clock::time_point start = Clock::now();
  for (int runs = 0; runs < least_runs || Clock::now() - start < least_time; ++runs)
    best = std::min(best, runner.run());
  measurement.seconds = best.count();
  return measurement;
}

}  // namespace heddle::benchmark
