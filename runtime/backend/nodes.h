// Names for workers and memory nodes, and sets of workers.
#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>

#include "support/id.h"

namespace heddle::runtime {

// A memory and the worker that computes in it. Node 0 is the host, whose worker is the CPU with all its cores; each
// accelerator is a further node, and so is each CPU and GPU of another host.
using NodeId = Id<struct NodeTag>;
inline constexpr NodeId host_node{0};
inline constexpr std::size_t max_nodes = 576;  // 64 hosts, each with a CPU and eight GPUs.
using NodeSet = std::bitset<max_nodes>;

inline NodeSet only(NodeId node) { return NodeSet().set(node.index()); }
inline NodeId first_of(const NodeSet& nodes) { return NodeId{static_cast<std::uint32_t>(nodes._Find_first())}; }

// In ascending order.
template <class Visit>
void for_each_node(const NodeSet& nodes, Visit visit) {
  for (std::size_t index = nodes._Find_first(); index < max_nodes; index = nodes._Find_next(index))
    visit(NodeId{static_cast<std::uint32_t>(index)});
}

// An accelerator has one stream, or this many. Jobs on different streams may run at once.
using StreamId = Id<struct StreamTag>;
inline constexpr std::uint32_t max_streams = 4;

// Cores are numbered from 0 in the topology's order, so neighbours share caches.
struct CoreRange {
  std::uint32_t first = 0;
  std::uint32_t count = 0;

  bool contains(std::uint32_t core) const { return core - first < count; }
  friend bool operator==(CoreRange, CoreRange) = default;
};

// Where the tasks of a queue may run.
struct WorkerSet {
  NodeSet nodes;    // What none of these can take runs on the CPU, even if that is not among them.
  CoreRange cores;  // The cores for whatever runs on the CPU. Never empty.
};

struct WorkerStatistics {
  std::uint64_t tasks = 0;     // Each piece of a split task counts.
  std::uint64_t bytes_in = 0;  // From the host to this accelerator.
  std::uint64_t bytes_out = 0;
  std::uint64_t bytes_from_peers = 0;
  std::uint64_t bytes_evacuated = 0;  // As the process exits.
};

}  // namespace heddle::runtime
