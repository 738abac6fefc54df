// What the scheduler asks to have done. Each action names the event that answers it, if one does.
#pragma once

#include <exception>
#include <vector>

#include "runtime/memory/allocations.h"
#include "runtime/memory/transfer.h"
#include "runtime/work/job.h"

namespace heddle::runtime {

// For the stages before and after the scheduler.
struct Outcome {
  enum class Kind {
    run_on_cpu,   // Its data is on the host. Answered by `executed`.
    retire,       // The job has executed, or has failed with the error.
    hand_back,    // A follower that is to wait until it is ready.
    place_again,  // Its first slabs have been timed, and the rest need a place. Answered by `ready`.
  };

  Kind kind;
  Job* job;
  std::exception_ptr error;
};

using Outcomes = SmallVector<Outcome, 2>;

// What the brief jobs that share one event hold of their node. They have no assignment.
struct BurstClaim {
  Pins pins;
  Duration time{};
  std::size_t jobs = 0;
};

struct Actions {  // NOLINT(bugprone-exception-escape): a small vector's move allocates nothing.
  struct Issue {
    Job* job;
    const Pins* pins;  // They last until the job has executed or been refused.
  };

  Outcomes outcomes;
  // An accelerator has at most one of these three at a time. A job's is for Job::node.
  std::vector<Job*> loads;                     // Work::on_device. Answered by `loaded`.
  std::vector<AllocationRequest> allocations;  // Answered by `allocated`.
  std::vector<Issue> issues;                   // Answered by `issued`, and later by `executed` or `refused`.
  std::vector<Job*> slow_loads;                // As `loads`, but any number of them, beside the rest.
  std::vector<Issue> direct_transfers;         // Answered by `executed` or `refused`.
  std::vector<Transfer> transfers;             // Answered by `transferred`.
};

}  // namespace heddle::runtime
