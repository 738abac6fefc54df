// An accelerator's queue. A job has its code loaded, gets its memory, fetches its data, and is then issued.
#pragma once

#include "runtime/schedule/node_queue.h"

namespace heddle::runtime {

class DeviceQueue final : public NodeQueue {
 public:
  // A node that `steals` commits itself to as little as it can, and leaves the rest to other thieves.
  DeviceQueue(NodeId node, Coherence& coherence, Backlog& backlog, bool steals)
      : NodeQueue(node, coherence, backlog), steals_(steals) {}

  void withdraw(Assignment& assignment, Turn& turn) override;
  void advance(Turn& turn) override;
  bool would_steal(const Assignment* loot) const override;

  // The answers to its actions.
  void loaded(Assignment& assignment, const std::optional<std::string>& error, Turn& turn);
  void allocated(const AllocationRequest& request, std::optional<DeviceAddress> address,
                 const std::optional<std::string>& error, Turn& turn);
  void issued(Assignment& assignment, bool is_refused);

  // As in Scheduler.
  bool join_burst(const Job& job, Duration time, BurstClaim& claim, Pins& its_own);
  void end_burst(BurstClaim& claim);

  // The process is exiting. It takes no more jobs, and then sends home what only it holds.
  void shut_down() { is_shut_down_ = true; }
  bool is_usable() const { return !is_shut_down_ && coherence_.is_usable(node_); }
  bool is_shut_down() const { return is_shut_down_; }
  bool is_evacuated() const { return is_evacuated_; }

 private:
  enum class Progress { made, passed_over, stuck };

  void has_data(Assignment& assignment, Turn& turn) override;
  Assignment* next_to_issue(Clock::time_point now) const;
  bool prepare_next(Turn& turn);
  Progress prepare(Assignment& assignment, Turn& turn);
  void close_down(Turn& turn);

  const bool steals_;
  bool is_busy_ = false;       // A load, an allocation or an issue has yet to be answered.
  bool lacks_memory_ = false;  // For a waiting job, which a burst may be holding up.
  std::size_t slow_loads_ = 0;
  std::size_t in_bursts_ = 0;
  std::array<std::size_t, max_streams> on_stream_{};  // Jobs that have started, outside bursts.
  bool is_shut_down_ = false;
  bool is_evacuated_ = false;
};

}  // namespace heddle::runtime
