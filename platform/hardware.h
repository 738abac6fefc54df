// The CPU and the accelerators that the settings let this process use. Each back end is asked for its own here.
#pragma once

#include <vector>

#include "cpu/topology.h"
#include "mpi/hosts.h"
#include "runtime/backend/accelerator.h"
#include "support/settings.h"

namespace heddle::platform {

struct Hardware {
  cpu::Topology cpu;
  std::vector<runtime::Accelerator> accelerators;  // Nodes 1, 2 and so on. This host's come first.
  runtime::NodeSet gpus;                           // This host's.
  mpi::Links links;                                // To the rest.

  std::size_t nodes() const { return 1 + accelerators.size(); }
  const runtime::Accelerator& accelerator(runtime::NodeId node) const { return accelerators[node.index() - 1]; }
  std::uint64_t bytes_for_buffers() const;  // Of the host's memory, if it is part of a cluster.
  void bind_thread_near(runtime::NodeId node) const;
};

// The first call loads the CUDA driver, if there is one, but starts no thread of Heddle's unless it joins other hosts.
// The result outlives the exit handlers.
const Hardware& hardware();

// Sets those that are given, unless the settings do. Returns false, too late, once the hardware has been looked at.
bool ask_for_workers(WorkerCounts counts);

// "cpu", "cuda0", "b/cpu", "b/cuda0" and so on.
std::string worker_name(runtime::NodeId node);

}  // namespace heddle::platform
