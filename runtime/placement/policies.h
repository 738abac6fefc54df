// Each policy's choice of a node for one task.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/data/coherence.h"
#include "runtime/placement/backlog.h"

namespace heddle::runtime {

// What placing the task on one node would mean.
struct Option {
  NodeId node;
  Demand demand;
  Backlog::Wait wait;
  Duration transfer{};
  Duration way_back{};        // For its results, if it takes its data from the host.
  Duration on_shared_link{};  // The part of those two for which it takes this host's link to the others.
  Duration run{};             // On `cores` cores.
  std::uint32_t cores = 1;
  bool is_guess = false;  // Such work has not been timed there.

  // From now until it has run, if its data takes `moving` to come.
  Duration finish(Duration moving) const {
    return std::max(wait.for_worker, moving == Duration{} ? moving : wait.for_link + moving) + run;
  }
  // Its share of a move that later tasks are likely to gain from.
  Duration spread(Duration moving) const;
  Duration finish_in_the_long_run() const { return finish(spread(transfer)) + spread(way_back); }
};

// There is at least one option, and they are in the order of their nodes.
using Options = std::span<const Option>;

// The node that would finish the task first, counting its backlog and the transfers. A faster node also wins once the
// time already lost on slower ones would have paid for moving the data.
const Option& earliest_finish(Options options);

// The node with the least to move; of those, one of `preferred`; of those, the one that holds most.
const Option& nearest_to_data(Options options, NodeSet preferred);

// Looks at nothing that depends on timing: the accelerator that wrote most of the task's inputs, or else the one whose
// turn it is. Work that is not worth a transfer goes to the host instead of taking a turn.
const Option& repeatable(Options options, Work::Affinity affinity, std::uint64_t turn);

}  // namespace heddle::runtime
