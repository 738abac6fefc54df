#include "benchmark/runner.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <list>
#include <random>

namespace heddle::benchmark {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int least_runs = 2;

class Runner {
 public:
  Runner(const Workload& workload, const Contestant& contestant)
      : workload_(workload), queue_(contestant.open(workload)) {
    for (const auto& [name, array] : workload.arrays) {
      const std::size_t bytes = array.count * array.element_bytes();
      if (array.memory == Memory::pinned) host_[name] = queue_->pin(bytes);
      if (array.memory == Memory::pageable) host_[name] = pageable_.emplace_back(bytes);
    }
    write_arrays();
    for (const Step& step : workload.setup) setup_.push_back(queue_->prepare(step));
    for (const Step& step : workload.timed) add_command(step);
  }

  void write_arrays() {
    std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every platform must get the same data.
    for (const auto& [name, array] : workload_.arrays) {
      with_type(array.element, [&]<class T>(T) {
        std::vector<T> data(array.count);
        std::ranges::generate(data,
                              [&] { return std::is_integral_v<T> ? T(random()) : T(double(random() >> 8) * 0x1p-24); });
        if (array.memory == Memory::buffer)
          queue_->write(name, std::as_bytes(std::span(data)));
        else
          std::ranges::copy(std::as_bytes(std::span(data)), host_.at(name).begin());
      });
    }
  }

  Seconds run() {
    const Clock::time_point start = Clock::now();
    for (std::size_t turn = 0; turn < workload_.repeat; ++turn)
      for (const auto& enqueue : commands_) enqueue();
    queue_->finish();
    return Clock::now() - start;
  }

  Outputs set_up_and_run() {
    for (const auto& enqueue : setup_) enqueue();
    queue_->finish();
    run();
    Outputs outputs;
    for (const auto& [name, share] : workload_.checks) {
      const Array& array = workload_.arrays.at(name);
      outputs[name].resize(array.count * array.element_bytes());
      if (array.memory == Memory::buffer)
        queue_->read(name, outputs[name]);
      else
        std::ranges::copy(host_.at(name), outputs[name].begin());
    }
    return outputs;
  }

 private:
  void add_command(const Step& step) {
    if (!step.kernel.empty())
      commands_.push_back(queue_->prepare(step));
    else if (step.transfer)
      commands_.push_back(queue_->prepare_transfer(*step.transfer, step.queue, host_.at(step.transfer->host)));
    else if (step.replayed.empty())
      commands_.emplace_back([this] { queue_->finish(); });
    else if (std::function<void()> replay = queue_->record(step))
      commands_.push_back(std::move(replay));
    else
      for (const Step& launch : step.replayed) add_command(launch);
  }

  const Workload& workload_;
  std::list<std::vector<std::byte>> pageable_;  // It outlives the queue, which may still be moving it after an error.
  std::map<std::string, std::span<std::byte>> host_;
  std::unique_ptr<Queue> queue_;
  std::vector<std::function<void()>> setup_;
  std::vector<std::function<void()>> commands_;
};

}  // namespace

bool agree(const Measurement& ours, const Measurement& theirs, const Workload& workload) {
  return agree(ours.first, theirs.first, workload) && agree(ours.last, theirs.last, workload);
}

Measurement measure(const Workload& workload, const Contestant& contestant, Seconds least_time) {
  Runner runner(workload, contestant);
  Measurement measurement{.first = runner.set_up_and_run()};

  Seconds best = Seconds::max();
  const Clock::time_point start = Clock::now();
  for (int runs = 0; runs < least_runs || Clock::now() - start < least_time; ++runs)
    best = std::min(best, runner.run());
  measurement.seconds = best.count();

  runner.write_arrays();
  measurement.last = runner.set_up_and_run();
  return measurement;
}

}  // namespace heddle::benchmark
