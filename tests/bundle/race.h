// The steps that race Heddle against NVIDIA's driver, on one GPU.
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
