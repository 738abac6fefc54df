// Chooses the node for a task that is ready to run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "runtime/clock.h"
#include "runtime/workers.h"

namespace heddle::runtime {

// What placing the task on one node would mean.
struct Option {
  NodeId node;
  Duration backlog{};           // The expected time of the tasks placed there that have not ended.
  std::optional<Duration> run;  // If such work has been timed there.
  std::uint64_t bytes_to_move = 0;
  std::uint32_t reuse = 0;  // How many computations in a row have used those bytes where they now are.
};

struct Choice {
  NodeId node;
  Duration expected{};  // To add to its backlog.
  friend bool operator==(Choice, Choice) = default;
};

class Scheduler {
 public:
  virtual ~Scheduler() = default;

  // There is at least one option. Calls do not overlap.
  virtual Choice place(std::span<const Option> options) = 0;
};

// The node that would finish the task first, counting its backlog and the transfers. Where the work has not been timed
// it is assumed to be quick, so that each node gets tried. A faster node also wins once the time already lost to
// slower ones would have paid for moving the data.
class EarliestFinish final : public Scheduler {
 public:
  Choice place(std::span<const Option> options) override;
};

}  // namespace heddle::runtime
