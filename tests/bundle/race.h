// The steps that race Heddle against NVIDIA's driver, on one GPU.
//
// Each workload runs on Heddle and then on the peer, by the benchmark's method. A race fails if a result is wrong, or
// if the mean is below its target. The peer is NVIDIA's OpenCL driver. Where that is absent or runs no workload, it is
// the same kernels as CUDA (benchmark/cuda/), with a stream for each queue and no graphs. The steps named -default let
// Heddle use the CPU too.
#pragma once

#include "tests/bundle/step_run.h"

namespace heddle::bundle {

struct Race {
  std::string set;  // Of workloads: kernels, launches or transfers.
  bool is_on_gpu_alone = true;
  double target = 0;  // For the geometric mean of the peer's times over Heddle's.
};

// Those of the set that the options choose.
std::vector<fs::path> workloads_of(const std::string& set, const Bundle& bundle);

void run_race(StepRun& step, const Race& race);

}  // namespace heddle::bundle
