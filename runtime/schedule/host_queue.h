// The host's queue. A job leaves it for the CPU's own as soon as its data is there.
#pragma once

#include "runtime/schedule/node_queue.h"

namespace heddle::runtime {

class HostQueue final : public NodeQueue {
 public:
  HostQueue(Coherence& coherence, Backlog& backlog) : NodeQueue(host_node, coherence, backlog) {}

  void add(Assignment& assignment, Turn& turn) override {
    if (is_held_back(assignment) || !coherence_.has_all(assignment.accesses(), node_))
      return NodeQueue::add(assignment, turn);
    backlog_.add(assignment.reservation);
    has_data(assignment, turn);
  }

  void withdraw(Assignment& assignment, Turn& turn) override {
    may_block_ -= assignment.stage == Stage::started && assignment.job.work->traits.may_block;
    NodeQueue::withdraw(assignment, turn);
  }

  void advance(Turn& turn) override {
    while (!waiting_.empty() && fetching_.size() < max_fetching && !is_held_back(**waiting_.begin()))
      fetch(**waiting_.begin(), turn);
  }

  bool would_steal(const Assignment* loot) const override {
    return waiting_.empty() && fetching_.empty() && !(loot && is_held_back(*loot));
  }

 private:
  static constexpr std::size_t max_fetching = 16;

  // While the host is full, it takes one job at a time, and none until it has freed what it can. A job that may block
  // is not counted, since it could be waiting for the next. Where nodes steal, the host takes no more than its cores
  // can start.
  bool is_held_back(const Assignment& assignment) const {
    const Spiller* spiller = coherence_.spiller();
    if (spiller && spiller->is_host_full() && (spiller->is_spilling() || in_hand() != may_block_)) return true;
    return assignment.movable_to.any() && backlog_.busy_cores() >= assignment.job.cores.count;
  }

  void has_data(Assignment& assignment, Turn& turn) override {
    Job& job = assignment.job;
    start(assignment, job.cores.count, turn);
    may_block_ += job.work->traits.may_block;
    coherence_.record_use(assignment.accesses(), node_, job.work->traits.computes());
    turn.actions.outcomes.push_back({Outcome::Kind::run_on_cpu, &job});
  }

  std::size_t may_block_ = 0;  // Of those that have started.
};

}  // namespace heddle::runtime
