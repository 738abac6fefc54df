// Runs a job through Heddle's own graph, placement and coherence, on a described machine in virtual time.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "runtime/backend/nodes.h"
#include "runtime/models/models.h"
#include "support/placement.h"
#include "tests/simulation/description.h"

namespace heddle::simulation {

struct Outcome {
  Duration makespan;
  std::vector<runtime::WorkerStatistics> workers;
  std::vector<runtime::NodeId> nodes;  // Of each step.
};

// Like a machine's model file, it keeps what each run learns for the next.
class Simulator {
 public:
  struct Options {
    runtime::NodeSet nodes = runtime::NodeSet().set();  // That the job may compute on.
    std::string_view policy = "earliest-finish";
    Splitting splitting = Splitting::when_it_pays;
    std::uint32_t seed = 1;  // Of the noise: each run time is off by up to 3%.
  };

  Simulator(Machine machine, const Options& options);

  Outcome run(const Job& job) { return run(job, options_.nodes); }
  Outcome run(const Job& job, runtime::NodeSet nodes);
  // The third run.
  Outcome run_once_learned(const Job& job);

 private:
  const Machine machine_;
  const Options options_;
  runtime::Models models_;
  std::minstd_rand noise_;
};

}  // namespace heddle::simulation
