// Keeps the copies of handles on several nodes in step, moving bytes only when a task needs them.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "runtime/backend/accelerator.h"
#include "runtime/memory/access.h"
#include "runtime/memory/allocations.h"
#include "runtime/memory/router.h"
#include "runtime/memory/spiller.h"

namespace heddle::runtime {

// What it would take to run some work on one node, as far as its data goes. Bytes that are on their way count as there.
struct Demand {
  std::uint64_t from_host = 0;
  std::uint64_t from_peers = 0;
  std::uint64_t to_host = 0;  // From `source`, on the way to the node or not.
  NodeId source;
  double spread_bytes = 0;  // The sum of those three, with each byte shared among the uses that it is likely to get.
  std::uint64_t bytes_held = 0;
  std::uint64_t bytes_written = 0;
  // The bytes of its inputs, and those that were last written on the node. Those that it updates count twice.
  std::uint64_t input_weight = 0;
  std::uint64_t weight_written_there = 0;

  std::uint64_t bytes_to_move() const { return from_host + from_peers + to_host; }
};

// A state machine with no thread or lock: it asks for transfers, and is told when they end. A task calls expect, pin
// (on an accelerator: see eviction.h), fetch until it has all, record_use and unpin. Callers see to it that no task
// fetches or runs beside one that it conflicts with, except behind it on one stream. Handles must not outlive it.
class Coherence {
 public:
  enum class Fetched {
    all,
    on_its_way,
    held_up,  // It may be waiting for a transfer to some other node.
    lost,
  };

  // The accelerators are nodes 1, 2 and so on, and outlive it. The other two may be null.
  explicit Coherence(std::span<const Accelerator> accelerators, std::shared_ptr<Router> router = nullptr,
                     std::shared_ptr<Spiller> spiller = nullptr);

  const NodeDescription& description(NodeId node) const { return accelerators_[node.index() - 1].description; }
  Allocations& allocations(NodeId node) { return on(node).allocations; }
  Spiller* spiller() const { return spiller_.get(); }
  Replicas& replicas_of(Handle& handle);

  bool is_usable(NodeId node) const;
  NodeSet usable_holders(const Validity::State& state) const;
  void give_up(NodeId node);  // As if the accelerator had failed.

  Demand demand(Accesses accesses, NodeId node, std::uint32_t queued_uses);
  // That the work has been placed on the node, or is no longer waiting there.
  void expect(Accesses accesses, NodeId node, bool is_expected);
  bool has_all(Accesses accesses, NodeId node);
  Fetched fetch(Accesses accesses, NodeId node, const std::shared_ptr<Traced>& cause = nullptr);
  std::string describe_loss(Accesses accesses);
  // Makes the node the only holder of what is written. Work that `computes` is a sign that more will follow it there.
  void record_use(Accesses accesses, NodeId node, bool computes);
  // The same, if the node has even the bytes that are to be overwritten. It is quick where the node already has them to
  // itself, and then counts no reuse.
  bool use_if_resident(Accesses accesses, NodeId node, bool computes);

  void begin(Replicas& replicas, Move move, Transfer::Purpose purpose, const std::shared_ptr<Traced>& cause = nullptr);
  // Those that have begun since the last call, each to be run and then passed to `end`.
  std::vector<Transfer> take_transfers() { return std::exchange(transfers_, {}); }
  // A link that keeps failing is given up: a peer's at once, and an accelerator's own, with the accelerator, soon
  // after.
  void end(const Transfer& transfer, bool has_arrived, const char* error = nullptr);

  void forget(Replicas& replicas);

  // What a handle's destructor calls. An owner with threads replaces it, so as to take its lock.
  Replicas::ReleaseHook on_release = [this](Replicas& replicas) {
    replicas.detach_from_host();
    forget(replicas);
  };

 private:
  struct Node {
    Allocations allocations;
    NodeSet in_reach;  // The host, and the peers that it can fetch from.
    std::uint32_t failures_in_a_row = 0;
  };

  Node& on(NodeId node) { return nodes_[node.index() - 1]; }
  const Node& on(NodeId node) const { return nodes_[node.index() - 1]; }
  template <class Test>
  bool any_state(Accesses accesses, Test test);
  std::optional<Move> next_move(Range range, const Validity::State& state, NodeId node) const;
  Fetched fetch(const Access& access, NodeId node, const std::shared_ptr<Traced>& cause);

  const std::span<const Accelerator> accelerators_;
  const std::shared_ptr<Router> router_;
  const std::shared_ptr<Spiller> spiller_;
  std::deque<Node> nodes_;
  std::vector<Transfer> transfers_;
};

}  // namespace heddle::runtime
