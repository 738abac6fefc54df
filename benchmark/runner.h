// Runs a workload on one contestant.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "benchmark/agreement.h"
#include "benchmark/workload.h"

namespace heddle::benchmark {

// One workload's program, buffers and in-order queues. Errors are thrown as std::runtime_error.
class Queue {
 public:
  virtual ~Queue() = default;

  // Makes the buffer if it is new.
  virtual void write(const std::string& name, std::span<const std::byte> contents) = 0;
  // Gives what enqueues the launch.
  virtual std::function<void()> prepare(const Step& launch) = 0;
  // Likewise. `host` stays valid until the next `finish`.
  virtual std::function<void()> prepare_transfer(const Transfer& transfer, std::size_t queue,
                                                 std::span<std::byte> host) = 0;
  // Likewise, as one command. Empty if the platform cannot record launches.
  virtual std::function<void()> record(const Step& /*replay*/) { return {}; }
  // Host memory that the platform has pinned. It lasts as long as this does.
  virtual std::span<std::byte> pin(std::size_t bytes) = 0;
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
  double seconds = 0;  // The best of the runs after the first.
  Outputs first;       // After the first run.
  Outputs last;        // After one more run from the same data, by when the platform may have changed its code.
};

// In their first results and in their last.
bool agree(const Measurement& ours, const Measurement& theirs, const Workload& workload);

// The timed runs last for at least `least_time`.
Measurement measure(const Workload& workload, const Contestant& contestant, std::chrono::duration<double> least_time);

}  // namespace heddle::benchmark
