#include "mpi/broadcast_tree.h"

#include <tuple>

namespace heddle::mpi {
namespace {

using runtime::NodeId;
using runtime::NodeSet;
using State = runtime::Validity::State;

// Less than this takes about as long to ask for as to send.
constexpr std::uint64_t least_relayed_bytes = 1 << 20;
constexpr std::uint64_t relayed_chunks = 16;

}  // namespace

// One on the same host, or else the one that is sending least. This host has all the others to serve, so it comes last.
NodeId BroadcastTree::source(const NodeSet& holders, NodeId to) const {
  NodeId best = runtime::first_of(holders);
  if (!links_.to(to)) return best;
  const auto cost = [&](NodeId from) {
    return std::tuple(links_.are_on_different_hosts(from, to), sends_[from.index()], from == runtime::host_node);
  };
  runtime::for_each_node(holders, [&](NodeId from) { best = cost(from) < cost(best) ? from : best; });
  return best;
}

void BroadcastTree::pace(const runtime::Validity& validity, Range needed, NodeId node, runtime::Moves& moves) const {
  if (!links_.to(node)) return;
  const NodeSet others = links_.nodes() & ~runtime::only(node);
  const std::uint64_t chunk_bytes = std::max(least_relayed_bytes, needed.size() / relayed_chunks);
  bool is_receiving = false;
  validity.for_each(needed, [&](Range, const State& state) { is_receiving |= state.incoming[node.index()]; });

  runtime::Moves paced;
  for (runtime::Move move : moves) {
    bool is_wanted_by_others = false;
    bool is_spreading = false;
    validity.for_each(move.range, [&](Range, const State& state) {
      is_wanted_by_others |= ((state.promised | state.incoming) & others).any();
      is_spreading |= (state.incoming & others).any();
    });
    if (is_wanted_by_others && move.to == node && links_.are_on_different_hosts(move.from, node) &&
        move.range.size() >= least_relayed_bytes) {
      if (is_receiving || (is_spreading && sends_[move.from.index()] != 0)) continue;
      if (move.range.size() >= 2 * chunk_bytes) move.range.end = move.range.begin + chunk_bytes;
      is_receiving = true;
    }
    paced.push_back(move);
  }
  moves = std::move(paced);
}

}  // namespace heddle::mpi
