// What the CPU's back end implements.
#pragma once

#include <cstdint>
#include <stop_token>

#include "runtime/task.h"
#include "runtime/work.h"
#include "support/small_vector.h"

namespace heddle::runtime {

// A task whose data is on the host, and which may start.
struct CpuTask {
  Task* task;
  CpuPlan plan;
  std::uint64_t first_part = 0;  // Those before it have run. The plan counts the rest.
};

using CpuTasks = SmallVector<CpuTask, 4>;

// Runs each task between calls of Runtime::start and Runtime::end.
class Processor {
 public:
  virtual ~Processor() = default;

  // Has the task run soon on another thread.
  virtual void post(const CpuTask& task) = 0;
  // From the thread that has just submitted it: the same, or runs it at once if that is quicker than handing it over.
  virtual void offer(const CpuTask& task) = 0;
  // Lends the calling thread. Returns when its interest is met, or when it would do better to sleep.
  virtual void help(const Interest& interest) = 0;

  // Between claim, which waits for the core to be free, and unclaim, the core runs tasks only in step and drive. Step
  // runs one if there is one, and drive goes on until it is stopped. A processor with no threads needs none of them.
  virtual void claim(std::uint32_t /*core*/) {}
  virtual bool step(std::uint32_t /*core*/) { return false; }
  virtual void drive(std::uint32_t /*core*/, const std::stop_token& /*stop*/) {}
  virtual void unclaim(std::uint32_t /*core*/) {}
};

}  // namespace heddle::runtime
