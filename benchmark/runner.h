// Runs a workload on one contestant.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "benchmark/workload.h"

namespace heddle::benchmark {

// One workload's program, buffers and in-order queue. Errors are thrown as std::runtime_error.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual void add_buffer(const std::string& name, std::span<const std::byte> contents) = 0;
  // Gives what enqueues the launch.
  virtual std::function<void()> prepare(const Step& launch) = 0;
  virtual void finish() = 0;
  virtual void read(const std::string& name, std::span<std::byte> contents) = 0;
};

struct Contestant {
  std::string name;
  std::function<std::unique_ptr<Queue>(const Workload&)> open;
};

// The first device of each platform, Heddle's first.
std::vector<Contestant> opencl_contestants();

// The first GPU, through CUDA's driver API. The PTX is as cuda/translate.cmake has it made.
Contestant cuda_contestant(const std::string& ptx);

struct Measurement {
  double seconds = 0;                                  // The best of the runs after the first.
  std::map<std::string, std::vector<double>> results;  // The checked arrays, after the first run.
};

Measurement measure(const Workload& workload, const Contestant& contestant);

}  // namespace heddle::benchmark
