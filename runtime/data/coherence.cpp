// Which bytes move, and from where.
#include "runtime/data/coherence.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/log.h"

namespace heddle::runtime {
namespace {

constexpr std::uint32_t max_failures_in_a_row = 3;
// Less than this takes about as long to ask for as to send.
constexpr std::uint64_t least_relayed_bytes = 1 << 20;
constexpr std::uint64_t relayed_parts = 16;

NodeId first_of(const NodeSet& nodes) { return NodeId{static_cast<std::uint32_t>(nodes._Find_first())}; }

// Whether a transfer is writing the node's copy, or may be reading one that would be written.
bool is_in_transit(const Validity::State& state, const Access& access, NodeId node) {
  return state.incoming[node.index()] || state.spoiled.any() ||
         (access.writes() && state.incoming.any() && state.holders[node.index()]);
}

bool must_wait(const Validity::State& state, const Access& access, NodeId node) {
  return is_in_transit(state, access, node) || (access.mode != Mode::overwrite && state.is_lacked_by(node));
}

}  // namespace

Replicas::Replicas(Coherence& coherence, const Handle& handle, std::size_t nodes)
    : coherence(coherence),
      handle(&handle),
      host(handle.host()),
      size(handle.size()),
      owns_host(handle.owns_host()),
      nodes(nodes) {
  if (!handle.starts_undefined()) validity.record_use({0, size}, host_node, true, false);
}

Coherence::Coherence(std::span<const std::unique_ptr<Accelerator>> accelerators,
                     std::optional<std::uint64_t> host_limit)
    : sends_(accelerators.size() + 1), host_limit_(host_limit) {
  for (const auto& accelerator : accelerators) {
    Node& node = nodes_.emplace_back(DeviceMemory(NodeId{static_cast<std::uint32_t>(nodes_.size() + 1)}, *accelerator),
                                     accelerator->remote());
    remote_nodes_[nodes_.size()] = node.remote != nullptr;
    for (std::size_t other = 0; other < accelerators.size(); ++other)
      node.peers[other + 1] = accelerators[other] != accelerator && accelerator->can_fetch_from(*accelerators[other]);
  }
}

Replicas& Coherence::replicas_of(Handle& handle) {
  if (handle.replicas_) return *handle.replicas_;
  handle.replicas_ = std::make_shared<Replicas>(*this, handle, nodes_.size() + 1);
  if (!handle.starts_undefined()) note_on_host(*handle.replicas_, {0, handle.size()});
  return *handle.replicas_;
}

bool Coherence::is_usable(NodeId node) const {
  return node == host_node ||
         (on(node).failures_in_a_row < max_failures_in_a_row && on(node).memory.device().is_usable());
}

void Coherence::give_up(NodeId node) { on(node).failures_in_a_row = max_failures_in_a_row; }

NodeSet Coherence::usable_holders(const Validity::State& state) const {
  NodeSet usable = state.holders;
  for_each_node(state.holders, [&](NodeId node) { usable[node.index()] = is_usable(node); });
  return usable;
}

bool Coherence::is_between_hosts(NodeId from, NodeId to) const {
  return remote(from) && remote(to) ? remote(from)->host != remote(to)->host : remote(from) || remote(to);
}

// One on the same host, or else the one that is sending least. This host has all the others to serve, so it comes last.
NodeId Coherence::least_busy(const NodeSet& sources, NodeId to) const {
  const auto cost = [&](NodeId from) {
    return std::tuple(is_between_hosts(from, to), sends_[from.index()], from == host_node);
  };
  NodeId best = first_of(sources);
  for_each_node(sources, [&](NodeId from) { best = cost(from) < cost(best) ? from : best; });
  return best;
}

// Bytes that several hosts need spread as a tree, in parts: a host takes one part at a time, and from a holder that is
// not sending if one is to be expected. Returns whether the move, perhaps shortened, should begin now.
bool Coherence::pace(Move& move, const Validity::State& state, std::uint64_t part_bytes, bool& is_receiving) const {
  if (!remote(move.to) || !is_between_hosts(move.from, move.to) || move.range.size() < least_relayed_bytes) return true;
  const NodeSet others = NodeSet(remote_nodes_).reset(move.to.index());
  if (((state.promised | state.incoming) & others).none()) return true;
  if (is_receiving || (sends_[move.from.index()] != 0 && (state.incoming & others).any())) return false;
  if (move.range.size() >= 2 * part_bytes) move.range.end = move.range.begin + part_bytes;
  return is_receiving = true;
}

// The next step that brings bytes to a node which lacks them. Nothing if they are lost.
std::optional<Coherence::Move> Coherence::next_move(Range range, const Validity::State& state, NodeId node) const {
  if (state.holders[host_node.index()] && !remote(node)) return Move{range, host_node, node};
  const NodeSet sources = usable_holders(state);
  if (sources.none()) return std::nullopt;
  if (node != host_node) {
    const NodeSet in_reach = sources & NodeSet(on(node).peers).set(host_node.index());
    if (in_reach.any()) return Move{range, least_busy(in_reach, node), node};
  }
  return Move{range, first_of(sources), host_node};
}

Demand Coherence::demand(const Work& work, NodeId node, std::uint32_t queued_uses) {
  Demand demand;
  for (const Access& access : work.accesses()) {
    if (!access.handle) continue;
    if (access.writes()) demand.bytes_written += access.addresses.size();
    replicas_of(*access.handle).validity.for_each(access.offsets(), [&](Range range, const Validity::State& state) {
      if (state.holders[node.index()]) demand.bytes_held += range.size();
      if (access.mode == Mode::overwrite || state.holders.none()) return;
      const std::uint64_t weight = range.size() * (access.writes() ? 2 : 1);
      demand.input_weight += weight;
      if (state.writer == node) demand.weight_written_there += weight;
      if (state.holders[node.index()] || state.promised[node.index()]) return;
      const std::optional<Move> move = next_move(range, state, node);
      if (!move) return;
      const std::uint64_t before = demand.bytes_to_move();
      if (move->from != host_node) demand.source = move->from;
      if (move->to == host_node) demand.to_host += range.size();
      if (node != host_node)
        (move->from == host_node || move->to == host_node ? demand.from_host : demand.from_peers) += range.size();
      demand.spread_bytes += static_cast<double>(demand.bytes_to_move() - before) / state.likely_uses(queued_uses);
    });
  }
  return demand;
}

void Coherence::expect(const Work& work, NodeId node, bool is_expected) {
  for (const Access& access : work.accesses()) {
    if (!access.handle) continue;
    Replicas& replicas = replicas_of(*access.handle);
    std::uint32_t& uses = replicas.nodes[node.index()].expected_uses;
    uses = is_expected ? uses + 1 : uses - 1;
    if (access.mode != Mode::overwrite) replicas.validity.set_promise(access.offsets(), node, is_expected);
  }
}

bool Coherence::has_all(const Work& work, NodeId node) {
  bool waits = false;
  for (const Access& access : work.accesses())
    if (access.handle)
      replicas_of(*access.handle).validity.for_each(access.offsets(), [&](Range, const Validity::State& state) {
        waits |= must_wait(state, access, node);
      });
  return !waits;
}

Coherence::Gathered Coherence::gather(const Work& work, NodeId node, bool* awaits_others) {
  Gathered gathered = Gathered::all;
  bool is_held_up = false;
  for (const Access& access : work.accesses()) {
    if (!access.handle) continue;
    Replicas& replicas = replicas_of(*access.handle);
    SmallVector<Move, 4> moves;
    const std::uint64_t part_bytes = std::max(least_relayed_bytes, access.addresses.size() / relayed_parts);
    bool is_receiving = false;
    if (remote(node))
      replicas.validity.for_each(
          access.offsets(), [&](Range, const Validity::State& state) { is_receiving |= state.incoming[node.index()]; });
    replicas.validity.for_each(access.offsets(), [&](Range range, const Validity::State& state) {
      if (!must_wait(state, access, node)) return;
      gathered = std::max(gathered, Gathered::not_yet);
      if (is_in_transit(state, access, node)) {
        is_held_up |= !state.incoming[node.index()];
        return;
      }
      std::optional<Move> move = next_move(range, state, node);
      const bool can_begin = move && !state.incoming[move->to.index()] && pace(*move, state, part_bytes, is_receiving);
      if (!move) gathered = Gathered::lost;
      if (can_begin) moves.push_back(*move);
      is_held_up |= !can_begin || move->to != node;
    });
    if (gathered == Gathered::lost) break;
    for (const Move& move : moves) begin(replicas, move, false);
  }
  if (awaits_others) *awaits_others = is_held_up;
  return gathered;
}

std::string Coherence::describe_loss(const Work& work) {
  NodeId holder{1};
  for (const Access& access : work.accesses())
    if (access.handle)
      replicas_of(*access.handle).validity.for_each(access.offsets(), [&](Range, const Validity::State& state) {
        if (state.holders.any() && usable_holders(state).none()) holder = first_of(state.holders);
      });
  return fmt::format("data held only by {} is lost, as that device has failed", on(holder).memory.device().name());
}

// Adds to a transfer between the same windows, if one has yet to be taken.
void Coherence::begin(Replicas& replicas, Move move, bool is_write_back) {
  replicas.validity.begin_transfer(move.range, move.to);
  if (move.to == host_node) note_on_host(replicas, move.range);
  const auto end_at = [&](NodeId node) {
    if (node == host_node) return Transfer::End{};
    return Transfer::End{node, &on(node).memory.device(), on(node).memory.find(replicas, move.range)};
  };
  while (!move.range.empty()) {
    const Transfer::End from = end_at(move.from);
    const Transfer::End to = end_at(move.to);
    const Range range{move.range.begin,
                      from.window ? std::min(move.range.end, from.window->range.end) : move.range.end};
    // A window's write-back is asked for all at once, and an evacuation has many.
    const auto candidates = transfers_.end() - (is_write_back && !transfers_.empty() ? 1 : std::ssize(transfers_));
    auto transfer = std::find_if(candidates, transfers_.end(), [&](const Transfer& other) {
      return other.from.window == from.window && other.to.window == to.window;
    });
    if (transfer == transfers_.end()) {
      transfer = transfers_.insert(transfer, {replicas.shared_from_this(), from, to, is_write_back});
      for (const Transfer::End& end : {from, to})
        if (end.window) on(end.node).memory.pin(*end.window);
      if (is_write_back) ++on(from.node).write_backs;
      if (is_between_hosts(from.node, to.node)) ++sends_[from.node.index()];
    }
    if (!transfer->ranges.empty() && transfer->ranges.back().end == range.begin)
      transfer->ranges.back().end = range.end;
    else
      transfer->ranges.push_back(range);
    transfer->bytes += range.size();
    move.range.begin = range.end;
  }
}

void Coherence::end(const Transfer& transfer, bool has_arrived, const char* error) {
  for (const Range range : transfer.ranges)
    transfer.replicas->validity.end_transfer(range, transfer.to.node, has_arrived);
  for (const Transfer::End& end : {transfer.from, transfer.to})
    if (end.window) on(end.node).memory.unpin(*end.window);
  Node& carrier = on(transfer.carrier());
  if (transfer.is_write_back) --carrier.write_backs;
  if (transfer.is_spill) is_spilling_ = false;
  if (is_between_hosts(transfer.from.node, transfer.to.node)) --sends_[transfer.from.node.index()];

  if (error) warn(fmt::format("a transfer on {} failed: {}", carrier.memory.device().name(), error));
  if (transfer.route() == Route::peer) {
    if (error) carrier.peers.reset(transfer.from.node.index());
  } else if (carrier.failures_in_a_row < max_failures_in_a_row) {
    carrier.failures_in_a_row = error ? carrier.failures_in_a_row + 1 : 0;
  }
}

void Coherence::record_use(const Work& work, NodeId node) {
  for (const Access& access : work.accesses()) {
    if (!access.handle) continue;
    Replicas& replicas = replicas_of(*access.handle);
    replicas.validity.record_use(access.offsets(), node, access.writes(), work.affinity == Work::Affinity::compute);
    if (node == host_node && access.writes()) note_on_host(replicas, access.offsets());
  }
}

void Coherence::forget(Replicas& replicas) {
  if (is_abandoned_) return;
  {
    const std::scoped_lock wait_for_transfers(replicas.host_in_use);
    replicas.is_host_gone = true;
  }
  const std::scoped_lock lock(mutex_);
  replicas.is_forgotten = true;
  host_bytes_ -= replicas.resident_bytes;
  by_use_on_host_.erase(replicas.last_use_on_host);
  for (std::uint32_t index = 1; index < replicas.nodes.size(); ++index) {
    auto& windows = replicas.nodes[index].windows;
    for (auto next = windows.begin(); next != windows.end();)
      if (Window& window = (next++)->second; window.pins == 0) on(NodeId{index}).memory.close(window);
  }
}

}  // namespace heddle::runtime
