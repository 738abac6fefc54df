#include "runtime/memory/coherence.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>

#include "support/log.h"

namespace heddle::runtime {
namespace {

using Purpose = Transfer::Purpose;

constexpr std::uint32_t max_failures_in_a_row = 3;

// Whether a transfer is writing the node's copy, or may be reading one that would be written.
bool is_in_transit(const Validity::State& state, const Access& access, NodeId node) {
  return state.incoming.any() &&
         (state.incoming[node.index()] || state.spoiled.any() || (access.writes() && state.holders[node.index()]));
}

bool must_wait(const Validity::State& state, const Access& access, NodeId node) {
  return is_in_transit(state, access, node) || (access.mode != Mode::overwrite && state.is_lacked_by(node));
}

}  // namespace

Coherence::Coherence(std::span<const Accelerator> accelerators, std::shared_ptr<Router> router,
                     std::shared_ptr<Spiller> spiller)
    : accelerators_(accelerators),
      router_(router ? std::move(router) : std::make_shared<Router>()),
      spiller_(std::move(spiller)) {
  for (const Accelerator& accelerator : accelerators) {
    const NodeId id{static_cast<std::uint32_t>(nodes_.size() + 1)};
    Node& node = nodes_.emplace_back(Allocations(id, *accelerator.memory), only(host_node));
    for (std::size_t other = 0; other < accelerators.size(); ++other)
      node.in_reach[other + 1] =
          other + 1 != id.index() && accelerator.memory->can_fetch_from(*accelerators[other].memory);
  }
}

Replicas& Coherence::replicas_of(Handle& handle) {
  if (handle.replicas) return *handle.replicas;
  handle.replicas = std::make_shared<Replicas>(handle, nodes_.size() + 1, on_release);
  if (!handle.starts_undefined()) {
    handle.replicas->validity.record_use({0, handle.size()}, host_node, true, false);
    if (spiller_) spiller_->note_on_host(*handle.replicas, {0, handle.size()});
  }
  return *handle.replicas;
}

bool Coherence::is_usable(NodeId node) const {
  return node == host_node ||
         (on(node).failures_in_a_row < max_failures_in_a_row && on(node).allocations.memory().is_usable());
}

void Coherence::give_up(NodeId node) { on(node).failures_in_a_row = max_failures_in_a_row; }

NodeSet Coherence::usable_holders(const Validity::State& state) const {
  NodeSet usable = state.holders;
  for_each_node(state.holders, [&](NodeId node) { usable[node.index()] = is_usable(node); });
  return usable;
}

// The next step that brings bytes to a node which lacks them. Nothing if they are lost.
std::optional<Move> Coherence::next_move(Range range, const Validity::State& state, NodeId node) const {
  const NodeSet sources = usable_holders(state);
  if (sources.none()) return std::nullopt;
  const NodeSet in_reach = node == host_node ? NodeSet() : sources & on(node).in_reach;
  return in_reach.any() ? Move{range, router_->source(in_reach, node), node}
                        : Move{range, first_of(sources), host_node};
}

Demand Coherence::demand(Accesses accesses, NodeId node, std::uint32_t queued_uses) {
  Demand demand;
  for (const Access& access : accesses) {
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

void Coherence::expect(Accesses accesses, NodeId node, bool is_expected) {
  for (const Access& access : accesses) {
    if (!access.handle) continue;
    Replicas& replicas = replicas_of(*access.handle);
    std::uint32_t& uses = replicas.nodes[node.index()].expected_uses;
    assert(is_expected || uses != 0);
    uses = is_expected ? uses + 1 : uses - 1;
    if (access.mode != Mode::overwrite) replicas.validity.set_promise(access.offsets(), node, is_expected);
  }
}

template <class Test>
bool Coherence::any_state(Accesses accesses, Test test) {
  bool found = false;
  for (const Access& access : accesses)
    if (access.handle)
      replicas_of(*access.handle).validity.for_each(access.offsets(), [&](Range, const Validity::State& state) {
        found = found || test(state, access);
      });
  return found;
}

bool Coherence::has_all(Accesses accesses, NodeId node) {
  return !any_state(accesses, [&](const auto& state, const Access& access) { return must_wait(state, access, node); });
}

Coherence::Fetched Coherence::fetch(Accesses accesses, NodeId node, const std::shared_ptr<Traced>& cause) {
  Fetched fetched = Fetched::all;
  for (const Access& access : accesses)
    if (access.handle && fetched != Fetched::lost) fetched = std::max(fetched, fetch(access, node, cause));
  return fetched;
}

Coherence::Fetched Coherence::fetch(const Access& access, NodeId node, const std::shared_ptr<Traced>& cause) {
  Replicas& replicas = replicas_of(*access.handle);
  Fetched fetched = Fetched::all;
  Moves moves;
  replicas.validity.for_each(access.offsets(), [&](Range range, const Validity::State& state) {
    if (!must_wait(state, access, node)) return;
    Fetched outlook = state.incoming[node.index()] ? Fetched::on_its_way : Fetched::held_up;
    if (!is_in_transit(state, access, node)) {
      const std::optional<Move> move = next_move(range, state, node);
      outlook = !move ? Fetched::lost : move->to == node ? Fetched::on_its_way : Fetched::held_up;
      if (move && !state.incoming[move->to.index()]) moves.push_back(*move);
    }
    fetched = std::max(fetched, outlook);
  });
  if (fetched == Fetched::lost || moves.empty()) return fetched;
  const std::size_t possible = moves.size();
  router_->pace(replicas.validity, access.offsets(), node, moves);
  for (const Move& move : moves) begin(replicas, move, Purpose::fetch, cause);
  return moves.size() < possible ? Fetched::held_up : fetched;
}

std::string Coherence::describe_loss(Accesses accesses) {
  NodeId holder{1};
  any_state(accesses, [&](const Validity::State& state, const Access&) {
    const bool is_lost = state.holders.any() && usable_holders(state).none();
    if (is_lost) holder = first_of(state.holders);
    return is_lost;
  });
  return fmt::format("data held only by {} is lost, as that device has failed", description(holder).name);
}

void Coherence::record_use(Accesses accesses, NodeId node, bool computes) {
  assert(!any_state(accesses, [&](const Validity::State& state, const Access& access) {
    return access.mode != Mode::overwrite && state.is_lacked_by(node);
  }));
  for (const Access& access : accesses) {
    if (!access.handle || access.addresses.empty()) continue;
    Replicas& replicas = replicas_of(*access.handle);
    assert(node == host_node || contains(allocations(node).find(replicas, access.offsets())->range, access.offsets()));
    replicas.validity.record_use(access.offsets(), node, access.writes(), computes);
    if (spiller_ && node == host_node && access.writes()) spiller_->note_on_host(replicas, access.offsets());
  }
}

bool Coherence::use_if_resident(Accesses accesses, NodeId node, bool computes) {
  const NodeSet alone = only(node);
  bool is_resident = true;
  bool would_change = false;
  for (const Access& access : accesses) {
    if (!access.handle) continue;
    std::uint64_t defined_bytes = 0;
    replicas_of(*access.handle).validity.for_each(access.offsets(), [&](Range range, const Validity::State& state) {
      const bool is_alone = state.holders == alone;
      is_resident = is_resident && (is_alone || !state.is_lacked_by(node)) && !is_in_transit(state, access, node);
      would_change |= (access.writes() && !is_alone) || (!computes && (state.reuse != 0 || state.moves != 0));
      defined_bytes += range.size();
    });
    would_change |= access.writes() && defined_bytes != access.addresses.size();
  }
  if (is_resident && would_change) record_use(accesses, node, computes);
  return is_resident;
}

// Adds to a transfer between the same allocations, if one has yet to be taken.
void Coherence::begin(Replicas& replicas, Move move, Purpose purpose, const std::shared_ptr<Traced>& cause) {
  replicas.validity.begin_transfer(move.range, move.from, move.to);
  if (spiller_ && move.to == host_node) spiller_->note_on_host(replicas, move.range);
  const auto end_at = [&](NodeId node) {
    if (node == host_node) return Transfer::End{};
    Allocation* allocation = allocations(node).find(replicas, move.range);
    assert(allocation && allocation->range.begin <= move.range.begin);
    return Transfer::End{node, &allocations(node).memory(), allocation};
  };
  while (!move.range.empty()) {
    const Transfer::End from = end_at(move.from);
    const Transfer::End to = end_at(move.to);
    const Range range{move.range.begin, std::min(move.range.end, from.allocation ? from.allocation->range.end : ~0UL)};
    // An allocation's write-back is asked for all at once, and an evacuation has many.
    const bool only_last = purpose == Purpose::write_back && !transfers_.empty();
    auto transfer = std::find_if(only_last ? transfers_.end() - 1 : transfers_.begin(), transfers_.end(),
                                 [&](const Transfer& other) {
                                   return other.from.allocation == from.allocation &&
                                          other.to.allocation == to.allocation && other.purpose == purpose;
                                 });
    if (transfer == transfers_.end()) {
      transfer = transfers_.insert(transfer, {replicas.shared_from_this(), from, to, purpose, cause});
      for (const Transfer::End& end : {from, to})
        if (end.allocation) allocations(end.node).pin(*end.allocation);
      if (purpose == Purpose::write_back) ++allocations(from.node).write_backs;
      router_->began(*transfer);
    }
    append(transfer->ranges, range);
    transfer->bytes += range.size();
    move.range.begin = range.end;
  }
}

void Coherence::end(const Transfer& transfer, bool has_arrived, const char* error) {
  for (const Range range : transfer.ranges)
    transfer.replicas->validity.end_transfer(range, transfer.to.node, has_arrived);
  for (const Transfer::End& end : {transfer.from, transfer.to})
    if (end.allocation) allocations(end.node).unpin(*end.allocation);

  Node& carrier = on(transfer.carrier());
  if (transfer.purpose == Purpose::write_back) --carrier.allocations.write_backs;
  if (transfer.purpose == Purpose::spill) spiller_->end_step();
  router_->ended(transfer);
  if (error) warn(fmt::format("a transfer on {} failed: {}", description(transfer.carrier()).name, error));
  if (transfer.route() == Route::peer) {
    if (error) carrier.in_reach.reset(transfer.from.node.index());
  } else if (carrier.failures_in_a_row < max_failures_in_a_row) {
    carrier.failures_in_a_row = error ? carrier.failures_in_a_row + 1 : 0;
  }
}

void Coherence::forget(Replicas& replicas) {
  replicas.is_forgotten = true;
  if (spiller_) spiller_->forget(replicas);
  for (std::uint32_t index = 1; index < replicas.nodes.size(); ++index) {
    auto& held = replicas.nodes[index].allocations;
    for (auto next = held.begin(); next != held.end();)
      if (Allocation& allocation = (next++)->second; allocation.pins == 0) allocations(NodeId{index}).free(allocation);
  }
}

}  // namespace heddle::runtime
