// The CPU, the GPUs and the other hosts that the settings let this process use.
#pragma once

#include <memory>
#include <vector>

#include "cpu/topology.h"
#include "cuda/gpus.h"
#include "mpi/hosts.h"

namespace heddle::machine {

struct Hardware {
  cpu::Topology cpu;
  std::vector<cuda::GpuDescription> gpus;  // Nodes 1, 2 and so on.
  mpi::Hosts* hosts = nullptr;
  std::vector<mpi::NodeDescription> remote_nodes;  // They follow the GPUs, in the order of Hosts::nodes.

  std::size_t local_nodes() const { return 1 + gpus.size(); }
  std::size_t nodes() const { return local_nodes() + remote_nodes.size(); }
  std::uint64_t bytes_for_buffers() const;  // Of the host's memory, if it is part of a cluster.
};

// Outlives the exit handlers.
const Hardware& hardware();

}  // namespace heddle::machine
