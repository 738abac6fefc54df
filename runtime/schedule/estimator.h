// What running some work on each node would take, from learned times, the nodes' backlogs and where the data is.
#pragma once

#include <array>

#include "runtime/memory/coherence.h"
#include "runtime/models/models.h"
#include "runtime/schedule/backlog.h"
#include "runtime/schedule/network.h"
#include "runtime/work/job.h"

namespace heddle::runtime {

// A job, or what is left of it, that needs a place.
struct Request {
  const Job& job;
  NodeSet nodes;      // That may take it. Not empty.
  NodeSet preferred;  // Those that its queue computes on.
  const Cut* cut;     // Null if it may not be split.
  Range slabs;        // Of the cut.
  Clock::time_point now;
  Duration lead{};  // How long it will be before it can start anywhere.

  bool is_whole() const { return !cut || slabs.size() == cut->slabs(); }
};

// What placing it on one node would mean.
struct Option {
  NodeId node;
  Demand demand;
  Backlog::Wait wait;
  Duration transfer{};
  Duration way_back{};        // For its results, if it takes its data from the host.
  Duration on_shared_link{};  // The part of those two that is spent there: see Network.
  Duration run{};             // On `cores` cores.
  Duration saving{};          // Of that, by running in a group, which it can only do whole on the host.
  std::uint32_t cores = 1;
  bool is_guess = false;  // Such work has not been timed there.

  // From now until it has run, if its data takes `moving` to come.
  Duration finish(Duration moving) const {
    return std::max(wait.for_worker, moving == Duration{} ? moving : wait.for_link + moving) + run - saving;
  }
  // Its share of a move that later tasks are likely to gain from.
  Duration spread(Duration moving) const;
  Duration finish_in_the_long_run() const { return finish(spread(transfer)) + spread(way_back); }
};

// In the order of their nodes.
using Options = std::span<const Option>;
using OptionList = SmallVector<Option, 9>;

class Estimator {
 public:
  // A CPU that has not run some work is tried on this fraction of its slabs, since it may be a hundred times slower.
  static constexpr std::uint64_t cpu_trial_fraction = 64;

  // The links' speeds are kept in `models`, if that is not null.
  Estimator(Coherence& coherence, std::size_t nodes, const Network& network, Models* models);

  Coherence& coherence() const { return coherence_; }
  const Network& network() const { return network_; }
  Backlog& backlog(NodeId node) { return backlogs_[node.index()]; }
  std::uint32_t cores_of(NodeId node, const Job& job) const {
    return node == host_node ? job.cores.count : coherence_.description(node).cores();
  }

  // `work` is the request's, or a piece of it.
  Option option(const Request& request, const Work& work, NodeId node);
  OptionList options(const Request& request, const Work& work);
  static Reservation reservation(const Request& request, const Option& option);

  void observe(const Transfer& transfer, Duration time);

 private:
  Duration latency(const Request& request, const Option& option) const;
  Duration transfer_time(Route route, NodeId accelerator, std::uint64_t bytes) const;

  Coherence& coherence_;
  const Network& network_;
  std::array<std::shared_ptr<Timings>, 3> routes_;
  std::vector<Backlog> backlogs_;  // By node.
};

}  // namespace heddle::runtime
