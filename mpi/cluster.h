// What the scheduler needs to know of a cluster: its network's costs, how data spreads, and where it spills to.
#pragma once

#include "mpi/links.h"
#include "runtime/schedule/scheduler.h"

namespace heddle::mpi {

// Does nothing if there are no links. `host_bytes` is what the host's copies of allocated handles may take, beyond
// which other hosts' CPUs keep the least recently used.
void add_cluster_policies(runtime::Machine& machine, const Links& links, std::optional<std::uint64_t> host_bytes);

}  // namespace heddle::mpi
