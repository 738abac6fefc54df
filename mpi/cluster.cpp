#include "mpi/cluster.h"

#include "mpi/broadcast_tree.h"
#include "mpi/network_costs.h"
#include "mpi/spilling.h"

namespace heddle::mpi {

void add_cluster_policies(runtime::Machine& machine, const Links& links, std::optional<std::uint64_t> host_bytes) {
  if (links.nodes().none()) return;
  machine.network = std::make_shared<NetworkCosts>(links);
  machine.router = std::make_shared<BroadcastTree>(links);
  if (host_bytes) machine.spiller = std::make_shared<Spilling>(links.nodes(), *host_bytes);
}

}  // namespace heddle::mpi
