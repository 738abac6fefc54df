// A worker's cores and memory as an accelerator. Its stream is an ordered queue of a runtime of its own, so tasks that
// do not conflict run at once.
#pragma once

#include "cpu/topology.h"
#include "runtime/backend/accelerator.h"

namespace heddle::worker {

// The topology outlives it.
runtime::Accelerator cpu_device(const cpu::Topology& topology, std::uint64_t capacity);

}  // namespace heddle::worker
