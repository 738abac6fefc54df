// What the CPU's back end implements.
#pragma once

#include <exception>
#include <stop_token>

#include "runtime/graph/task.h"

namespace heddle::runtime {

// A job whose data is on the host, and which may start.
struct CpuJob {
  Job* job;
  CpuPlan plan;
  std::uint64_t first_part = 0;  // Those before it have run. The plan counts the rest.
};

using CpuJobs = SmallVector<CpuJob, 4>;

// Is told of each job that a processor runs, with no lock of the processor's held.
class CpuListener {
 public:
  virtual void started(Job& job) = 0;
  // `time` is an estimate of what one core would have taken. Returns the jobs that the CPU can now start.
  [[nodiscard]] virtual CpuJobs executed(Job& job, Duration time, std::exception_ptr error) = 0;

 protected:
  ~CpuListener() = default;
};

// The jobs that a thread may run while it waits for a task: those that it would have to wait for anyway.
class Interest {
 public:
  // `with_earlier` adds the earlier tasks of its queue even if that is unordered.
  Interest(const Task& awaited, bool with_earlier)
      : awaited_(awaited), with_earlier_(with_earlier || awaited.is_ordered()) {}

  CoreRange cores() const { return awaited_.job().cores; }
  bool is_met() const { return is_done(awaited_.state()); }
  bool covers(const Job& job) const {
    const Job& awaited = awaited_.job();
    if (job.work->traits.may_block || job.workers != awaited.workers) return false;
    return with_earlier_ ? job.number <= awaited.number : job.number == awaited.number;
  }

 private:
  const Task& awaited_;
  bool with_earlier_;
};

class Processor {
 public:
  virtual ~Processor() = default;

  // Has the job run soon on another thread.
  virtual void post(const CpuJob& job) = 0;

  // From the thread that has just submitted it: the same, or runs it at once if that is quicker than handing it over.
  virtual void offer(const CpuJob& job) = 0;

  // Lends the calling thread. Returns when its interest is met, or when it would do better to sleep.
  virtual void help(const Interest& interest) = 0;

  // Between claim, which waits for the core to be free, and unclaim, the core runs jobs only in step and drive. Step
  // runs one if there is one, and drive goes on until it is stopped. A processor with no threads needs none of them.
  virtual void claim(std::uint32_t /*core*/) {}
  virtual bool step(std::uint32_t /*core*/) { return false; }
  virtual void drive(std::uint32_t /*core*/, const std::stop_token& /*stop*/) {}
  virtual void unclaim(std::uint32_t /*core*/) {}
};

}  // namespace heddle::runtime
