// The CPU and the GPUs that the settings let this process use.
#pragma once

#include <memory>
#include <vector>

#include "cpu/topology.h"
#include "cuda/gpus.h"

namespace heddle::machine {

struct Hardware {
  cpu::Topology cpu;
  std::vector<cuda::GpuDescription> gpus;  // Nodes 1, 2 and so on.
};

// Outlives the exit handlers.
const Hardware& hardware();

}  // namespace heddle::machine
