// The other hosts of a run, as the program's process sees them. That process has no MPI in it: see docs/cluster.md.
#pragma once

#include <vector>

#include "mpi/links.h"
#include "runtime/backend/accelerator.h"

namespace heddle::mpi {

// Another host's CPU, or one of its GPUs. Its description's memory is what buffers may take.
struct RemoteNode {
  runtime::Accelerator accelerator;
  Link link;
};

}  // namespace heddle::mpi

// The way in to libheddle-cluster.so. `run` is the name that `heddle run` gave. The result is never destroyed. Throws
// std::exception.
extern "C" [[gnu::visibility("default")]] const std::vector<heddle::mpi::RemoteNode>* heddle_join_hosts(
    const char* run);
