// How this host reaches each of the other hosts' nodes.
#pragma once

#include <map>

#include "runtime/backend/nodes.h"
#include "support/clock.h"

namespace heddle::mpi {

using HostId = Id<struct HostTag>;  // An MPI rank.

// All traffic between this host and the others shares one link.
struct Link {
  HostId host;
  Duration round_trip{};
  double bytes_per_nanosecond = 1;
};

class Links {
 public:
  void add(runtime::NodeId node, const Link& link) {
    by_node_.emplace(node, link);
    nodes_.set(node.index());
  }

  const runtime::NodeSet& nodes() const { return nodes_; }
  // Null for a node of this host.
  const Link* to(runtime::NodeId node) const { return nodes_[node.index()] ? &by_node_.at(node) : nullptr; }
  bool are_on_different_hosts(runtime::NodeId one, runtime::NodeId other) const {
    return to(one) && to(other) ? to(one)->host != to(other)->host : to(one) || to(other);
  }

 private:
  std::map<runtime::NodeId, Link> by_node_;
  runtime::NodeSet nodes_;
};

}  // namespace heddle::mpi
