// Decides where and when each ready job runs. It is a state machine: it takes events and returns actions, and has no
// lock, thread or clock.
#pragma once

#include <deque>
#include <unordered_map>

#include "runtime/schedule/device_queue.h"
#include "runtime/schedule/host_queue.h"
#include "runtime/schedule/splitter.h"

namespace heddle::runtime {

// A machine's accelerators, and how work is shared out between them and the CPU.
struct Machine {
  std::vector<Accelerator> accelerators;  // Nodes 1, 2 and so on.
  const Policy* policy = &policies().front();
  Splitting splitting = Splitting::when_it_pays;
  std::uint32_t seed = 1;    // For a policy that needs one.
  Models* models = nullptr;  // Keeps the links' speeds, which are otherwise learned afresh.

  // A back end may give these.
  std::shared_ptr<Router> router;
  std::shared_ptr<Spiller> spiller;
  std::shared_ptr<Network> network = std::make_shared<Network>();
};

class Scheduler {
 public:
  using Time = Clock::time_point;

  explicit Scheduler(Machine machine);

  // The early exit, for a job that has nothing to gain from a choice or a reservation. If both say so, it runs on the
  // CPU, and the scheduler hears no more of it. The first looks at nothing that an event changes.
  bool may_exit_early(const Job& job) const;
  bool exit_early(const Job& job);

  // The same short cut to an accelerator that has all of a brief job's data. The first looks at nothing that an event
  // changes. If the second says so too, the job has `its_own` allocations there until the burst has ended.
  bool may_join_burst(const Job& job, Duration time) const;
  bool join_burst(const Job& job, NodeId node, Duration time, BurstClaim& claim, Pins& its_own) {
    return device(node).join_burst(job, time, claim, its_own);
  }

  // The events. See Actions for which answers which; an `error` may be null.
  Actions ready(Job& job, Time now);
  // All that it still needs is on the node's stream. It is placed as if that had just run, and is taken only if that
  // puts it there too.
  Actions ready_behind(Job& follower, NodeId node, Time now);
  Actions loaded(Job& job, const std::exception_ptr& error, Time now);
  Actions allocated(const AllocationRequest& request, std::optional<DeviceAddress> address,
                    const std::exception_ptr& error, Time now);
  Actions issued(Job& job, bool is_refused, Time now);
  Actions refused(Job& job, const std::string& reason, Time now);
  Actions executed(Job& job, const std::exception_ptr& error, Time now);  // Destroys a piece.
  Actions burst_ended(NodeId node, BurstClaim& claim, std::size_t jobs_run, Time now);
  Actions transferred(const Transfer& transfer, bool has_arrived, const std::exception_ptr& error, Duration time,
                      Time now);
  // The process is exiting, and its drivers with it. From now on their accelerators take no job, and what only they
  // hold of allocated handles is brought home. Wrapped memory is left alone, as it may be gone.
  Actions shut_down(Time now);
  bool is_evacuated() const;
  void give_up_evacuation();

  // Whether `ready` would put it whole on the host; for a `member` of a group, with no transfer and no trial run.
  bool prefers_host(const Job& job, bool is_member, Time now);

  std::span<const Accelerator> accelerators() const { return machine_.accelerators; }
  Coherence& coherence() { return coherence_; }
  std::vector<WorkerStatistics> statistics();  // By node.

 private:
  // A job whose pieces run in its place.
  struct Whole {
    std::size_t pieces_left = 0;
    Range rest;
    std::uint64_t most_slabs = 0;  // In one piece, whose node stands for the job's.
    std::exception_ptr error;
  };

  NodeQueue& queue(NodeId node) { return node == host_node ? static_cast<NodeQueue&>(host_) : device(node); }
  DeviceQueue& device(NodeId node) { return devices_[node.index() - 1]; }

  Request request_for(const Job& job, const NodeSet& refused);
  NodeId node_for_direct_transfer(const Job& job, const NodeSet& refused);
  Placement plan(Request request);
  bool plans_whole_on(NodeId node, const Job& job, bool is_behind, Placement& placement);
  void place(Job& job, const NodeSet& refused, std::string_view refusal = {});
  void assign(Assignment& assignment, NodeId node, const Reservation& reservation);
  void end(Job& job, const std::exception_ptr& error);
  void recover(const Turn::Setback& setback);
  bool steal(NodeId thief);
  Actions finish_turn();

  const Machine machine_;
  Coherence coherence_;
  Estimator estimator_;
  std::minstd_rand random_;
  Splitter splitter_;
  HostQueue host_;
  std::deque<DeviceQueue> devices_;
  std::unordered_map<const Job*, Assignment> assignments_;
  std::unordered_map<const Job*, Whole> wholes_;
  std::uint64_t arrivals_ = 0;
  std::size_t local_transfers_ = 0;  // That have yet to end.

  Turn turn_;
  NodeSet to_advance_;  // The accelerators that this turn may have let go on.
};

}  // namespace heddle::runtime
