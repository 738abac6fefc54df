// Decides where a ready task runs: whole on one node, or cut into pieces.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <random>
#include <vector>

#include "runtime/data/coherence.h"
#include "runtime/placement/backlog.h"
#include "runtime/placement/cut.h"
#include "runtime/placement/link_speeds.h"
#include "runtime/placement/policies.h"
#include "support/placement.h"

namespace heddle::runtime {

// Has no threads or clock. Calls need the lock of its Coherence.
class Planner {
 public:
  struct Request {
    const Work& work;
    std::uint64_t slab_count;  // 1 if it may not be cut.
    Range slabs;               // The part of it to place.
    NodeSet nodes;             // That may take it. Not empty.
    NodeSet preferred;         // Those that its sequence computes on.
    std::uint32_t cores;       // Of the host, that it may use.
    std::int64_t priority = 0;
    std::uint64_t turn = 0;          // Its place in its sequence.
    std::uint32_t chain_behind = 0;  // Computations that are queued to follow it, one after another.
    Clock::time_point now;
    Duration lead{};  // How long it will be before it can start anywhere.
  };

  struct Part {
    NodeId node;
    Booking booking;
    WorkPtr piece;  // Null for the whole work.
    Range slabs;
  };

  struct Plan {
    std::vector<Part> parts;  // None if it fits no node.
    Range rest;               // Slabs to be placed once the parts have run, and been timed.
  };

  Planner(Coherence& coherence, const LinkSpeeds& links, std::size_t nodes, Policy policy, Splitting splitting,
          std::uint32_t seed)
      : coherence_(coherence), links_(links), backlogs_(nodes), policy_(policy), splitting_(splitting), random_(seed) {}

  Policy policy() const { return policy_; }
  Backlog& backlog(NodeId node) { return backlogs_[node.index()]; }

  std::uint32_t cores_of(NodeId node, std::uint32_t host_cores) const {
    return node == host_node ? host_cores : coherence_.remote(node) ? coherence_.remote(node)->cores : 1;
  }

  Plan plan(Request request);

 private:
  // A probe is this fraction of the slabs. A GPU needs many to be busy, and the CPU may be a hundred times slower.
  static constexpr std::uint64_t host_probe_fraction = 64;
  static constexpr std::uint64_t accelerator_probe_fraction = 8;

  using OptionList = SmallVector<Option, 9>;
  struct Estimate {
    Plan plan;
    Duration finish{};
    Duration on_shared_link{};
    Duration longest_remote_run{};
    int remote_pieces = 0;
  };

  Duration latency(const Request& request, const Option& option) const;
  Option option(const Request& request, const Work& work, NodeId node);
  OptionList options(const Request& request, const Work& work);
  const Option& choose(const Request& request, Options options);
  static Booking booking(const Request& request, const Option& option);

  // These are in splitting.cpp.
  static Duration finish_over_network(const Estimate& estimate, Duration whole_on_link);
  std::optional<Plan> split(const Request& request, Options options, const Option& whole);
  std::optional<Plan> start_with_a_few(const Request& request, NodeId node);
  std::optional<Plan> split_if_it_pays(const Request& request, Options options, const Option& whole);
  void add_with_edges(const Request& request, const Part& part, Cut& cut);
  Cut forced_cut(const Request& request, Options options);
  std::optional<Estimate> estimate(const Request& request, const Cut& cut);
  bool add_pieces(const Request& request, Portion portion, Estimate& estimate);
  void remember(const Cut& cut);

  Coherence& coherence_;
  const LinkSpeeds& links_;
  std::vector<Backlog> backlogs_;  // By node.
  const Policy policy_;
  const Splitting splitting_;
  std::minstd_rand random_;
  std::deque<Cut> recent_cuts_;  // The latest first.
};

}  // namespace heddle::runtime
