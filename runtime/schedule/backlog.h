// The expected time of the tasks that have been placed on one node and have not ended.
#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "support/clock.h"

namespace heddle::runtime {

// What one task is expected to take of its node.
struct Reservation {
  std::int64_t priority = 0;
  Duration transfer{};
  Duration work{};            // Summed over the cores that it uses.
  std::uint32_t cores = 1;    // A GPU counts as one core.
  Duration on_shared_link{};  // See Option.
};

// A task's reservation is added, then has its data, then starts and then ends. It may be withdrawn before it starts.
class Backlog {
 public:
  struct Wait {
    Duration for_worker{};
    Duration for_link{};
  };

  void add(const Reservation& reservation);
  void note_has_data(Reservation& reservation);
  void withdraw(const Reservation& reservation);
  void start(const Reservation& reservation, Clock::time_point now, std::uint32_t node_cores);
  void end(const Reservation& reservation, Clock::time_point now);

  // Bursts add to a new task's wait, and to nothing else.
  void add_burst_time(Duration time) { burst_time_ += time; }

  // For a new task, which passes those of a lower priority that have not started.
  Wait wait(std::int64_t priority, std::uint32_t cores, Clock::time_point now, std::uint32_t node_cores) const;
  // The work that is left of the started tasks.
  Duration left(Clock::time_point now) const;
  Duration time_left(Clock::time_point now) const { return left(now) / node_cores_; }
  Duration on_shared_link() const { return on_shared_link_; }  // Of the tasks that lack their data.
  bool is_empty() const { return waiting_.empty() && started_.cores == 0 && on_shared_link_ == Duration{}; }
  Duration started_work() const { return started_.work; }
  std::uint64_t busy_cores() const { return started_.cores; }

 private:
  struct Sum {
    Duration transfer{};
    Duration work{};
    std::uint64_t cores = 0;
  };

  std::map<std::int64_t, Sum, std::greater<>> waiting_;  // By priority.
  Sum started_;
  Duration burst_time_{};
  Duration on_shared_link_{};
  Duration left_{};  // As of reckoned_.
  Clock::time_point reckoned_;
  std::uint32_t node_cores_ = 1;
};

}  // namespace heddle::runtime
