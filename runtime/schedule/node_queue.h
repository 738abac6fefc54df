// The jobs that have been placed on one node, on their way through their data's arrival to their end.
#pragma once

#include <set>
#include <string>

#include "runtime/memory/coherence.h"
#include "runtime/schedule/actions.h"
#include "runtime/schedule/backlog.h"

namespace heddle::runtime {

// One job's stay on the node Job::node.
struct Assignment {
  enum class Stage { nowhere, waiting, fetching, fetched, started };

  Accesses accesses() const { return job.work->accesses(); }
  bool is_direct_transfer() const { return job.node != host_node && job.work->traits.direct_bytes != 0; }

  Job& job;
  std::unique_ptr<Job> piece;  // Owns the job, if it is one.
  NodeSet refused;
  bool is_follower = false;
  NodeSet movable_to;  // For a thief.
  std::uint64_t arrival = 0;
  Reservation reservation;

  Stage stage = Stage::nowhere;
  bool is_expected = false;  // By the coherence.
  bool is_held_up = false;   // It is fetching, and a transfer to another node may be what it needs.
  bool is_loading = false;   // It is waiting, and a slow load for it has yet to be answered.
  bool is_loaded = false;
  Pins pins;
};

// What comes of one event.
struct Turn {
  // A job that cannot stay on its node.
  struct Setback {
    Assignment* assignment;
    std::string reason;
    bool may_run_elsewhere;
  };

  Clock::time_point now;
  Actions actions;
  std::vector<Setback> setbacks;
};

class NodeQueue {
 public:
  NodeQueue(NodeId node, Coherence& coherence, Backlog& backlog)
      : node_(node), coherence_(coherence), backlog_(backlog) {}
  virtual ~NodeQueue() = default;

  virtual void add(Assignment& assignment, Turn& turn);
  // Takes it off the node, wherever it has got to.
  virtual void withdraw(Assignment& assignment, Turn& turn);
  // Moves on all that can go on.
  virtual void advance(Turn& turn) = 0;
  // Whether it has nothing to begin, and could begin that job of another node's.
  virtual bool would_steal(const Assignment* loot) const = 0;

  // Whether the end of a transfer to that node may let a job go on.
  bool awaits_transfer_to(NodeId node) const;
  void fetch_again(Turn& turn);

  std::size_t waiting_count() const { return waiting_.size(); }
  // The least urgent job that the thief may take, if any.
  Assignment* loot_for(NodeId thief) const;

  WorkerStatistics statistics;

 protected:
  using Stage = Assignment::Stage;

  struct ByUrgency {
    bool operator()(const Assignment* left, const Assignment* right) const {
      return std::pair(right->job.priority, left->arrival) < std::pair(left->job.priority, right->arrival);
    }
  };

  using Assignments = std::set<Assignment*, ByUrgency, Recycler<Assignment*>>;

  virtual void has_data(Assignment& assignment, Turn& turn) = 0;

  void move(Assignment& assignment, Stage stage);
  void fetch(Assignment& assignment, Turn& turn);
  void start(Assignment& assignment, std::uint32_t cores, Turn& turn);
  void set_back(Assignment& assignment, std::string reason, bool may_run_elsewhere, Turn& turn);
  std::size_t in_hand() const { return fetching_.size() + fetched_.size() + started_; }

  const NodeId node_;
  Coherence& coherence_;
  Backlog& backlog_;
  Assignments waiting_;
  Assignments fetching_;  // They have their memory, and their data is on its way.
  Assignments fetched_;
  std::size_t started_ = 0;
  Assignment* preparing_ = nullptr;  // It is waiting, but a load or an allocation for it has yet to be answered.
};

}  // namespace heddle::runtime
