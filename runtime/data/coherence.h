// Keeps the copies of handles on several nodes in step, moving bytes only when a task needs them.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "runtime/accelerator.h"
#include "runtime/data/device_memory.h"
#include "runtime/data/transfer.h"
#include "runtime/work.h"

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

// A state machine with no threads: it asks for transfers, and is told when they end. A task calls expect, pin (on an
// accelerator), gather until it has all, record_use and unpin. Callers see to it that no task gathers or runs beside
// one that it conflicts with, except behind it in one accelerator's queue. Handles must not outlive it.
class Coherence {
 public:
  using Lock = std::unique_lock<std::mutex>;
  enum class Room { pinned, overlaps_one_in_use, full, too_small };
  enum class Gathered { all, not_yet, lost };

  // Room that a remote CPU is to make, for bytes that the host cannot keep.
  struct Spill {
    std::shared_ptr<Replicas> replicas;
    Range range;
    NodeId node;
  };

  // The accelerators are nodes 1, 2 and so on. For the limit, see Offload::host_bytes.
  explicit Coherence(std::span<const std::unique_ptr<Accelerator>> accelerators,
                     std::optional<std::uint64_t> host_limit = std::nullopt);

  // Needed for every call but `forget`.
  Lock lock() { return Lock(mutex_); }

  bool is_usable(NodeId node) const;
  const Remote* remote(NodeId node) const { return node == host_node ? nullptr : on(node).remote; }
  bool fits(const Work& work, NodeId node, std::uint64_t times = 1);
  Demand demand(const Work& work, NodeId node, std::uint32_t queued_uses);
  // That the work has been placed on the node, or is no longer waiting there.
  void expect(const Work& work, NodeId node, bool is_expected);

  // Gives the work's accesses room that stays until unpin, evicting if it must. Unless that is too small, it is worth
  // trying again after a transfer or an unpin. From the accelerator's own thread; may release the lock meanwhile.
  Room pin(const Work& work, NodeId node, Pins& pins, Lock& lock);
  void unpin(NodeId node, Pins& pins);

  bool has_all(const Work& work, NodeId node);
  // Sets `awaits_others` if it may be waiting for a transfer to some other node.
  Gathered gather(const Work& work, NodeId node, bool* awaits_others = nullptr);
  std::string describe_loss(const Work& work);
  // Makes the node the only holder of what the work writes.
  void record_use(const Work& work, NodeId node);

  // Writes back what only accelerators hold, except into the program's own memory.
  void evacuate(NodeId node);

  // These are in coherence_home.cpp. A task on the host uses its handles from its first gather until it ends.
  void use_on_host(const Work& work, bool is_in_use);
  bool has_host_limit() const { return host_limit_.has_value(); }
  bool is_host_full() const { return host_limit_ && host_bytes_ > *host_limit_; }
  bool is_spilling() const { return is_spilling_; }
  // Frees what it can if the host is full, and begins to move more away. What it returns is to be passed to
  // make_room_for, from that node's own thread, and then this is worth calling again.
  std::optional<Spill> relieve_host();
  void make_room_for(const Spill& spill, Lock& lock);
  void end_spill() { is_spilling_ = false; }  // In place of that.

  void give_up(NodeId node);  // As if the accelerator had failed.

  // Those that the calls above have asked for, each to be run and then passed to `end`.
  std::vector<Transfer> take_transfers() { return std::exchange(transfers_, {}); }
  // A link that keeps failing is given up: a peer's at once, and an accelerator's own, with the accelerator, soon
  // after.
  void end(const Transfer& transfer, bool has_arrived, const char* error = nullptr);

  // For a handle's destructor. Returns once no transfer can touch its host memory.
  void forget(Replicas& replicas);
  // In a forked child, where the mutex may be locked for good: forget does nothing from now on.
  void abandon() { is_abandoned_ = true; }

 private:
  struct Node {
    DeviceMemory memory;
    const Remote* remote;
    NodeSet peers;  // That it can fetch from.
    bool is_short_of_room = false;
    std::uint32_t write_backs = 0;
    std::uint32_t failures_in_a_row = 0;
  };

  struct Hull {
    Replicas* replicas;
    Range range;
  };
  using Hulls = SmallVector<Hull, 4>;

  struct Move {
    Range range;
    NodeId from;
    NodeId to;
  };

  Node& on(NodeId node) { return nodes_[node.index() - 1]; }
  const Node& on(NodeId node) const { return nodes_[node.index() - 1]; }
  Replicas& replicas_of(Handle& handle);
  Hulls hulls(const Work& work);
  NodeSet usable_holders(const Validity::State& state) const;
  std::optional<Move> next_move(Range range, const Validity::State& state, NodeId node) const;
  bool is_between_hosts(NodeId from, NodeId to) const;
  NodeId least_busy(const NodeSet& sources, NodeId to) const;
  bool pace(Move& move, const Validity::State& state, std::uint64_t part_bytes, bool& is_receiving) const;
  void begin(Replicas& replicas, Move move, bool is_write_back);

  Room make_room(const Hull& hull, Range wanted, NodeId node, Pins& pins, Lock& lock);
  bool write_back(Window& window, NodeId node, NodeSet safe_places);

  void note_on_host(Replicas& replicas, Range range);
  std::vector<Range> drop_from_host(Replicas& replicas);
  std::optional<Spill> spill(Replicas& replicas, Range range);

  std::mutex mutex_;  // Guards the rest, every Replicas, and whatever the caller keeps in step with them.
  std::deque<Node> nodes_;
  NodeSet remote_nodes_;
  std::vector<Transfer> transfers_;
  std::vector<std::uint32_t> sends_;  // By node: its transfers to other hosts that have yet to end.
  const std::optional<std::uint64_t> host_limit_;
  std::uint64_t host_bytes_ = 0;
  std::map<std::uint64_t, Replicas*> by_use_on_host_;
  std::uint64_t uses_on_host_ = 0;
  bool is_spilling_ = false;
  bool is_abandoned_ = false;
};

}  // namespace heddle::runtime
