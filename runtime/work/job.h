// What is placed and executed: a task's work, the group that it leads, or a piece of it.
#pragma once

#include <memory>

#include "runtime/trace/tracer.h"
#include "runtime/work/cut.h"

namespace heddle::runtime {

// The first fields are fixed on submission. The rest belong to whichever stage has the job.
struct Job {
  // Another job on behalf of the same task.
  std::unique_ptr<Job> derive(WorkPtr its_work) {
    auto made = std::make_unique<Job>(workers, cores, priority, number, traced, 0, this, std::move(its_work));
    made->stream = stream;
    return made;
  }

  // Whether a thread of the program's must keep clear of it.
  bool may_stall() const { return work->traits.may_block || may_run_long(); }
  bool may_run_long() const { return cpu_run ? cpu_run->may_run_long : work->traits.may_run_long; }

  const WorkerSet* workers = nullptr;  // Its queue's, which also tells queues apart.
  CoreRange cores;
  std::int64_t priority = 0;
  std::uint64_t number = 0;  // Its place in its queue.
  std::shared_ptr<Traced> traced;
  std::uint32_t steps_left = 0;  // If it is replayed: those of the recording from it on.
  Job* parent = nullptr;         // Null for a task's own job.

  WorkPtr work;
  std::shared_ptr<const Cut> cut;  // If it may be split between nodes.
  std::unique_ptr<CpuRun> cpu_run;
  std::unique_ptr<DeviceRun> device_run;
  Job* next_in_group = nullptr;
  double saving_in_group = 0;      // The share of its time on the host that a group is likely to save.
  bool has_been_grouped = false;   // The grouping stage is done with it, whether or not it found it company.
  bool looks_for_group = false;    // It only does that for its parent.
  bool is_scheduled = false;       // The scheduler must hear that it has executed.
  std::uint32_t chain_behind = 0;  // Computations that are queued to follow it, one after another.
  NodeId node;
  StreamId stream;      // Its queue's, unless it follows or overlaps others; the first on a node that has only that.
  Duration cpu_time{};  // What one core would have taken, once it has run there.
  std::optional<Duration> device_time;  // By the device's own clock, once it has run on one that can tell.
};

}  // namespace heddle::runtime
