// What a back end says of nodes that lie across a network. This one is for a machine with none.
#pragma once

#include <optional>

#include "runtime/memory/transfer.h"

namespace heddle::runtime {

// Of a task that is split into pieces.
struct SplitCosts {
  Duration finish{};  // If each node had the network to itself.
  // Of the pieces across the network.
  int pieces = 0;
  Duration longest_run{};
  Duration on_shared_link{};
};

class Network {
 public:
  virtual ~Network() = default;

  // Nothing if it is to be learned from the transfers themselves.
  virtual std::optional<Duration> transfer_time(Route /*route*/, NodeId /*node*/, std::uint64_t /*bytes*/) const {
    return std::nullopt;
  }
  // For which the bytes keep other nodes from this host's link.
  virtual Duration time_on_shared_link(NodeId /*node*/, std::uint64_t /*bytes*/) const { return {}; }
  // That this process takes over a piece for the node. Zero for one that is not across the network.
  virtual Duration piece_time(NodeId /*node*/) const { return {}; }
  // `whole_on_link` is the time on the shared link of the whole task's data.
  virtual Duration finish(const SplitCosts& costs, Duration /*whole_on_link*/) const { return costs.finish; }
};

}  // namespace heddle::runtime
