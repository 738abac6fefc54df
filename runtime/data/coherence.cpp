// Which bytes move, and from where.
#include "runtime/data/coherence.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "support/log.h"

namespace heddle::runtime {
namespace {

constexpr std::uint32_t max_failures_in_a_row = 3;

NodeId first_of(NodeSet nodes) { return NodeId{static_cast<std::uint32_t>(std::countr_zero(nodes.to_ullong()))}; }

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

Coherence::Coherence(std::span<const std::unique_ptr<Accelerator>> accelerators) {
  for (const auto& accelerator : accelerators) {
    Node& node = nodes_.emplace_back(DeviceMemory(NodeId{static_cast<std::uint32_t>(nodes_.size() + 1)}, *accelerator));
    for (std::size_t other = 0; other < accelerators.size(); ++other)
      node.peers[other + 1] = accelerators[other] != accelerator && accelerator->can_fetch_from(*accelerators[other]);
  }
}

Replicas& Coherence::replicas_of(Handle& handle) {
  if (!handle.replicas_) handle.replicas_ = std::make_shared<Replicas>(*this, handle, nodes_.size() + 1);
  return *handle.replicas_;
}

bool Coherence::is_usable(NodeId node) const {
  return node == host_node ||
         (on(node).failures_in_a_row < max_failures_in_a_row && on(node).memory.device().is_usable());
}

void Coherence::give_up(NodeId node) { on(node).failures_in_a_row = max_failures_in_a_row; }

NodeSet Coherence::usable_holders(const Validity::State& state) const {
  NodeSet usable = state.holders;
  for (NodeSet left = state.holders; left.any(); left.reset(first_of(left).index()))
    usable[first_of(left).index()] = is_usable(first_of(left));
  return usable;
}

// The next step that brings bytes to a node which lacks them. Nothing if they are lost.
std::optional<Coherence::Move> Coherence::next_move(Range range, const Validity::State& state, NodeId node) const {
  if (state.holders[host_node.index()]) return Move{range, host_node, node};
  const NodeSet sources = usable_holders(state);
  if (sources.none()) return std::nullopt;
  if (node != host_node && (sources & on(node).peers).any())
    return Move{range, first_of(sources & on(node).peers), node};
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

Coherence::Gathered Coherence::gather(const Work& work, NodeId node) {
  Gathered gathered = Gathered::all;
  for (const Access& access : work.accesses()) {
    if (!access.handle) continue;
    Replicas& replicas = replicas_of(*access.handle);
    SmallVector<Move, 4> moves;
    replicas.validity.for_each(access.offsets(), [&](Range range, const Validity::State& state) {
      if (!must_wait(state, access, node)) return;
      gathered = std::max(gathered, Gathered::not_yet);
      if (is_in_transit(state, access, node)) return;
      const std::optional<Move> move = next_move(range, state, node);
      if (!move)
        gathered = Gathered::lost;
      else if (!state.incoming[move->to.index()])
        moves.push_back(*move);
    });
    if (gathered == Gathered::lost) break;
    for (const Move& move : moves) begin(replicas, move, false);
  }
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

  if (error) warn(fmt::format("a transfer on {} failed: {}", carrier.memory.device().name(), error));
  if (transfer.route() == Route::peer) {
    if (error) carrier.peers.reset(transfer.from.node.index());
  } else if (carrier.failures_in_a_row < max_failures_in_a_row) {
    carrier.failures_in_a_row = error ? carrier.failures_in_a_row + 1 : 0;
  }
}

void Coherence::record_use(const Work& work, NodeId node) {
  for (const Access& access : work.accesses())
    if (access.handle)
      replicas_of(*access.handle)
          .validity.record_use(access.offsets(), node, access.writes(), work.affinity == Work::Affinity::compute);
}

void Coherence::forget(Replicas& replicas) {
  if (is_abandoned_) return;
  {
    const std::scoped_lock wait_for_transfers(replicas.host_in_use);
    replicas.is_host_gone = true;
  }
  const std::scoped_lock lock(mutex_);
  replicas.is_forgotten = true;
  for (std::uint32_t index = 1; index < replicas.nodes.size(); ++index) {
    auto& windows = replicas.nodes[index].windows;
    for (auto next = windows.begin(); next != windows.end();)
      if (Window& window = (next++)->second; window.pins == 0) on(NodeId{index}).memory.close(window);
  }
}

}  // namespace heddle::runtime
