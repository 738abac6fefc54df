// The other hosts of a run, as the program's process sees them. That process has no MPI in it.
//
//   heddle run -+- the program, and any process that it starts
//               |     | a Unix-domain socket, which HEDDLE_CLUSTER names
//               +- mpirun -+- rank 0, the relay <-- MPI --+
//                          +- rank 1, the worker on b <---+
//                          +- rank 2, the worker on c <---+
//
// Each process that uses OpenCL has a session of its own with the workers, which free what it had when it ends. A
// program's portable IR goes to a host once, and is compiled there with that host's cache. A task is one message. Data
// moves from worker to worker directly, while kernels run. All hosts need the same byte order.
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
