#include "runtime/schedule/scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>

#include "runtime/memory/eviction.h"
#include "support/attempt.h"
#include "support/log.h"

namespace heddle::runtime {
namespace {

// No accelerator could start a job, and be heard to have ended it, in less.
constexpr Duration max_early_exit_time = std::chrono::microseconds(10);

// Moving a job's data to another node takes about as long as the first. With nowhere else to go, a job longer than the
// second gains nothing from a burst, and would delay the news of those before it.
constexpr Duration max_burst_time_with_a_choice = std::chrono::microseconds(50);
constexpr Duration max_burst_time = std::chrono::microseconds(500);

bool needs_host(const Work& work) {
  return work.traits.affinity == Affinity::host || std::ranges::any_of(work.accesses(), [&](const Access& access) {
           return access.handle ? access.handle->stays_on_host() : work.traits.direct_bytes == 0;
         });
}

void trace_choice(const Job& job, std::string_view reason, Options options) {
  std::vector<Tracer::Estimate> estimates;
  for (const Option& option : options)
    estimates.push_back({option.node, option.wait.for_worker, option.demand.bytes_to_move(), option.transfer,
                         option.run, option.is_guess});
  tracer->weigh(job.traced, reason, estimates);
}

}  // namespace

Scheduler::Scheduler(Machine machine)
    : machine_(std::move(machine)),
      coherence_(machine_.accelerators, machine_.router, machine_.spiller),
      estimator_(coherence_, machine_.accelerators.size() + 1, *machine_.network, machine_.models),
      random_(machine_.seed),
      splitter_(estimator_, *machine_.policy, machine_.splitting, random_),
      host_(coherence_, estimator_.backlog(host_node)) {
  for (std::uint32_t index = 1; index <= machine_.accelerators.size(); ++index)
    devices_.emplace_back(NodeId{index}, coherence_, estimator_.backlog(NodeId{index}), machine_.policy->steals);
}

bool Scheduler::may_exit_early(const Job& job) const {
  const Work& work = *job.work;
  if (machine_.spiller || job.may_stall()) return false;
  const bool may_choose_host = machine_.policy->weighs_times && machine_.splitting != Splitting::always &&
                               job.workers->nodes[host_node.index()] && work.suits(host_node);
  return (work.traits.affinity == Affinity::host || may_choose_host) &&
         work.pace().value_or(Duration::max()) < max_early_exit_time;
}

bool Scheduler::exit_early(const Job& job) {
  const Work& work = *job.work;
  if (!coherence_.use_if_resident(work.accesses(), host_node, work.traits.computes())) return false;
  if (tracer) tracer->weigh(job.traced, "brief, and its data is on the host", {});
  return true;
}

bool Scheduler::may_join_burst(const Job& job, Duration time) const {
  if (machine_.splitting == Splitting::always || needs_host(*job.work)) return false;
  if (job.workers->nodes.count() == 1) return time < max_burst_time;
  return machine_.policy->weighs_times && time < max_burst_time_with_a_choice;
}

// The node on which the fewest bytes would cross a link. If that is a tie, a write goes to an accelerator that had most
// of the old bytes, or that is its queue's only node.
NodeId Scheduler::node_for_direct_transfer(const Job& job, const NodeSet& refused) {
  const Work& work = *job.work;
  NodeId best = host_node;
  std::uint64_t least = coherence_.demand(work.accesses(), host_node, 0).bytes_to_move();
  for_each_node((job.workers->nodes & ~refused).reset(host_node.index()), [&](NodeId node) {
    if (!machine_.accelerators[node.index() - 1].boxes || !device(node).is_usable()) return;
    const Demand demand = coherence_.demand(work.accesses(), node, 0);
    const bool is_read = demand.bytes_written == 0;
    const std::uint64_t bytes = demand.bytes_to_move() + (is_read ? work.traits.direct_bytes : 0);
    const bool wins_tie = is_read || 2 * demand.bytes_held > demand.bytes_written || job.workers->nodes == only(node);
    if (bytes < least || (bytes == least && wins_tie)) std::tie(best, least) = std::pair(node, bytes);
  });
  return best;
}

Request Scheduler::request_for(const Job& job, const NodeSet& refused) {
  const Work& work = *job.work;
  Request request{.job = job, .cut = job.cut.get(), .slabs = {0, job.cut ? job.cut->slabs() : 1}, .now = turn_.now};
  if (!needs_host(work) && work.traits.direct_bytes != 0) {
    request.nodes = request.preferred = only(node_for_direct_transfer(job, refused));
    return request;
  }
  if (!needs_host(work))
    for_each_node(job.workers->nodes & ~refused, [&](NodeId node) {
      request.preferred[node.index()] = work.suits(node) && (node == host_node || device(node).is_usable());
    });
  request.nodes = request.preferred;
  if (request.nodes.none() || work.traits.affinity == Affinity::data)
    request.nodes[host_node.index()] = work.traits.affinity != Affinity::device;
  return request;
}

Placement Scheduler::plan(Request request) {
  const WorkPtr piece = request.is_whole() ? WorkPtr() : request.cut->piece(request.slabs);
  const Work& work = piece ? *piece : *request.job.work;
  for (OptionList list = estimator_.options(request, work); !list.empty();) {
    const Options options(list.data(), list.size());
    const auto [chosen, reason] = options.size() == 1 ? Choice{options.front(), "the only worker that can take it"}
                                                      : machine_.policy->choose(request, options, random_);
    if (tracer) trace_choice(request.job, reason, options);
    if (std::optional<Placement> pieces = splitter_.split(request, options, chosen)) return std::move(*pieces);
    if (chosen.node == host_node || fits(coherence_, work.accesses(), chosen.node))
      return {{{{chosen.node, request.slabs}, piece, Estimator::reservation(request, chosen)}}};
    if (std::optional<Placement> pieces = splitter_.in_turn(request, chosen.node)) return std::move(*pieces);
    list.erase(list.begin() + (&chosen - list.data()));
  }
  return {};
}

// With `is_behind`, as if the node had just run all that it has started.
bool Scheduler::plans_whole_on(NodeId node, const Job& job, bool is_behind, Placement& placement) {
  std::ignore = attempt([&] {
    Request request = request_for(job, {});
    if (is_behind) request.lead = estimator_.backlog(node).time_left(request.now);
    if (request.nodes[node.index()]) placement = plan(request);
  });
  return placement.entries.size() == 1 && placement.entries[0].piece.node == node && !placement.entries[0].work;
}

bool Scheduler::prefers_host(const Job& job, bool is_member, Time now) {
  turn_.now = now;
  if (machine_.spiller && machine_.spiller->is_host_full()) return false;
  if (is_member && !coherence_.has_all(job.work->accesses(), host_node)) return false;
  if (request_for(job, {}).nodes == only(host_node)) return true;
  Placement placement;
  return (!is_member || job.work->expected_on(host_node)) && plans_whole_on(host_node, job, is_member, placement);
}

void Scheduler::place(Job& job, const NodeSet& refused, std::string_view refusal) {
  job.is_scheduled = true;
  const auto known = wholes_.find(&job);
  Placement placement;
  const std::exception_ptr error = attempt([&] {
    for (NodeSet ruled_out = refused; placement.entries.empty();) {
      Request request = request_for(job, ruled_out);
      if (request.nodes.none())
        throw std::runtime_error(fmt::format("no worker can run the task{}{}", refusal.empty() ? "" : ": ", refusal));
      if (known != wholes_.end()) request.slabs = known->second.rest;
      placement = plan(request);
      assert(!placement.entries.empty() || !request.nodes[host_node.index()]);
      if (placement.entries.empty() && job.work->traits.computes())
        warn("a task's data does not fit in any of its nodes");
      ruled_out |= request.nodes;
    }
  });
  if (error) return end(job, error);

  if (const Placement::Entry& only_entry = placement.entries.front(); !only_entry.work) {
    Assignment& assignment = assignments_.try_emplace(&job, job).first->second;
    assignment.refused = refused;
    if (machine_.policy->steals && job.work->traits.computes())
      assignment.movable_to = request_for(job, refused).preferred;
    return assign(assignment, only_entry.piece.node, only_entry.reservation);
  }
  if (tracer) tracer->remark(job.traced, "split into pieces; the estimates are for running it whole");
  assignments_.erase(&job);
  Whole& whole = wholes_[&job];
  whole.pieces_left = placement.entries.size();
  whole.rest = placement.rest;
  for (auto& [piece, work, reservation] : placement.entries) {
    if (piece.slabs.size() > whole.most_slabs)
      std::tie(whole.most_slabs, job.node) = std::pair(piece.slabs.size(), piece.node);
    std::unique_ptr<Job> made = job.derive(std::move(work));
    Job& its_job = *made;
    assign(assignments_.try_emplace(&its_job, its_job, std::move(made), refused).first->second, piece.node,
           reservation);
  }
}

void Scheduler::assign(Assignment& assignment, NodeId node, const Reservation& reservation) {
  assignment.job.node = node;
  if (node != host_node && machine_.accelerators[node.index() - 1].streams() == 1) assignment.job.stream = {};
  assignment.job.is_scheduled = true;
  assignment.reservation = reservation;
  assignment.arrival = ++arrivals_;
  queue(node).add(assignment, turn_);
  to_advance_ |= assignment.movable_to;
  to_advance_.set(node.index());
}

// It is on no node.
void Scheduler::end(Job& job, const std::exception_ptr& error) {
  Job* parent = job.parent;
  if (!parent) turn_.actions.outcomes.push_back({Outcome::Kind::retire, &job, error});
  wholes_.erase(&job);
  assert(!assignments_.contains(&job) || assignments_.at(&job).stage == Assignment::Stage::nowhere);
  assignments_.erase(&job);
  if (!parent) return;
  Whole& whole = wholes_.at(parent);
  if (!whole.error) whole.error = error;
  if (--whole.pieces_left != 0) return;
  if (whole.error || whole.rest.empty()) return end(*parent, std::exchange(whole.error, nullptr));
  turn_.actions.outcomes.push_back({Outcome::Kind::place_again, parent});
}

// A follower cannot end before those that it follows, so it gets another try once they have.
void Scheduler::recover(const Turn::Setback& setback) {
  const auto& [assignment, reason, may_run_elsewhere] = setback;
  Job& job = assignment->job;
  to_advance_.set(job.node.index());
  if (may_run_elsewhere) {
    const std::string& name = coherence_.description(job.node).name;
    warn(fmt::format("{} cannot take a task, which will run elsewhere: {}", name, reason));
    if (tracer) tracer->remark(job.traced, fmt::format("{} refused it: {}", name, reason));
  }
  if (assignment->is_follower) {
    assignments_.erase(&job);
    turn_.actions.outcomes.push_back({Outcome::Kind::hand_back, &job});
  } else if (may_run_elsewhere) {
    place(job, assignment->refused | only(job.node), reason);
  } else {
    end(job, std::make_exception_ptr(std::runtime_error(reason)));
  }
}

// From the node with the most waiting.
bool Scheduler::steal(NodeId thief) {
  if (!machine_.policy->steals || !queue(thief).would_steal(nullptr)) return false;
  Assignment* loot = nullptr;
  std::size_t longest = 0;
  for (std::uint32_t index = 0; index <= devices_.size(); ++index) {
    const NodeQueue& victim = queue(NodeId{index});
    if (victim.waiting_count() <= longest) continue;
    if (Assignment* found = victim.loot_for(thief)) std::tie(loot, longest) = std::pair(found, victim.waiting_count());
  }
  if (!loot || !queue(thief).would_steal(loot)) return false;
  Job& job = loot->job;
  Reservation reservation = loot->reservation;
  reservation.cores = std::clamp(job.work->traits.max_cores, 1U, estimator_.cores_of(thief, job));
  if (tracer) tracer->remark(job.traced, "stolen by an idle worker");
  queue(job.node).withdraw(*loot, turn_);
  to_advance_.set(job.node.index());
  loot->movable_to.reset();
  assign(*loot, thief, reservation);
  return true;
}

// Lets each node go on until none can.
Actions Scheduler::finish_turn() {
  do {
    for (const Turn::Setback& setback : std::exchange(turn_.setbacks, {})) recover(setback);
    for_each_node(std::exchange(to_advance_, {}).reset(host_node.index()), [&](NodeId node) {
      device(node).advance(turn_);
      steal(node);
    });
    if (machine_.spiller)
      if (const std::optional<NodeId> node = machine_.spiller->relieve(coherence_)) to_advance_.set(node->index());
    host_.advance(turn_);
    steal(host_node);
  } while (!turn_.setbacks.empty() || to_advance_.any());

  turn_.actions.transfers = coherence_.take_transfers();
  for (const Transfer& transfer : turn_.actions.transfers)
    local_transfers_ += coherence_.description(transfer.carrier()).is_local;
  return std::exchange(turn_.actions, {});
}

Actions Scheduler::ready(Job& job, Time now) {
  assert(!assignments_.contains(&job));
  turn_.now = now;
  place(job, {});
  return finish_turn();
}

Actions Scheduler::ready_behind(Job& follower, NodeId node, Time now) {
  turn_.now = now;
  Placement placement;
  if (follower.work->traits.direct_bytes != 0 || !plans_whole_on(node, follower, true, placement))
    return {{{Outcome::Kind::hand_back, &follower}}};
  Assignment& assignment = assignments_.try_emplace(&follower, follower).first->second;
  assignment.is_follower = true;
  assign(assignment, node, placement.entries.front().reservation);
  return finish_turn();
}

Actions Scheduler::loaded(Job& job, const std::exception_ptr& error, Time now) {
  turn_.now = now;
  to_advance_.set(job.node.index());
  device(job.node).loaded(assignments_.at(&job), message_of(error), turn_);
  return finish_turn();
}

Actions Scheduler::allocated(const AllocationRequest& request, std::optional<DeviceAddress> address,
                             const std::exception_ptr& error, Time now) {
  turn_.now = now;
  to_advance_.set(request.node.index());
  device(request.node).allocated(request, address, message_of(error), turn_);
  return finish_turn();
}

Actions Scheduler::issued(Job& job, bool is_refused, Time now) {
  turn_.now = now;
  to_advance_.set(job.node.index());
  device(job.node).issued(assignments_.at(&job), is_refused);
  return finish_turn();
}

Actions Scheduler::refused(Job& job, const std::string& reason, Time now) {
  turn_.now = now;
  Assignment& assignment = assignments_.at(&job);
  queue(job.node).withdraw(assignment, turn_);
  recover({&assignment, reason, true});
  return finish_turn();
}

Actions Scheduler::executed(Job& job, const std::exception_ptr& error, Time now) {
  turn_.now = now;
  Assignment& assignment = assignments_.at(&job);
  assert(assignment.stage == Assignment::Stage::started);
  NodeQueue& node = queue(job.node);
  for (const Job* member = &job; member; member = member->next_in_group) ++node.statistics.tasks;
  if (assignment.is_direct_transfer() && !error) {
    for (const Access& access : assignment.accesses())
      if (!access.handle)
        (access.writes() ? node.statistics.bytes_out : node.statistics.bytes_in) += job.work->traits.direct_bytes;
  }
  node.withdraw(assignment, turn_);
  if (job.node != host_node) to_advance_.set(job.node.index());
  end(job, error);
  return finish_turn();
}

Actions Scheduler::burst_ended(NodeId node, BurstClaim& claim, std::size_t jobs_run, Time now) {
  turn_.now = now;
  device(node).end_burst(claim);
  device(node).statistics.tasks += jobs_run;
  to_advance_.set(node.index());
  return finish_turn();
}

Actions Scheduler::transferred(const Transfer& transfer, bool has_arrived, const std::exception_ptr& error,
                               Duration time, Time now) {
  turn_.now = now;
  const std::optional<std::string> message = message_of(error);
  coherence_.end(transfer, has_arrived, message ? message->c_str() : nullptr);
  local_transfers_ -= coherence_.description(transfer.carrier()).is_local;
  if (has_arrived) {
    estimator_.observe(transfer, time);
    DeviceQueue& carrier = device(transfer.carrier());
    WorkerStatistics& moved = carrier.statistics;
    const bool is_evacuation = carrier.is_shut_down() && transfer.purpose == Transfer::Purpose::write_back;
    switch (transfer.route()) {
      case Route::upload: moved.bytes_in += transfer.bytes; break;
      case Route::download: (is_evacuation ? moved.bytes_evacuated : moved.bytes_out) += transfer.bytes; break;
      case Route::peer: moved.bytes_from_peers += transfer.bytes; break;
    }
  }
  // Any node may be waiting for these bytes to reach the host, or for the memory that the transfer held.
  for (std::uint32_t index = 1; index <= devices_.size(); ++index)
    if (device(NodeId{index}).awaits_transfer_to(transfer.to.node)) to_advance_.set(index);
  host_.fetch_again(turn_);
  return finish_turn();
}

Actions Scheduler::shut_down(Time now) {
  turn_.now = now;
  for (std::uint32_t index = 1; index <= devices_.size(); ++index) {
    if (!coherence_.description(NodeId{index}).is_local) continue;
    device(NodeId{index}).shut_down();
    to_advance_.set(index);
  }
  return finish_turn();
}

bool Scheduler::is_evacuated() const {
  return local_transfers_ == 0 && std::ranges::all_of(devices_, [](const DeviceQueue& device) {
           return !device.is_shut_down() || device.is_evacuated();
         });
}

void Scheduler::give_up_evacuation() {
  for (std::uint32_t index = 1; index <= devices_.size(); ++index)
    if (device(NodeId{index}).is_shut_down()) coherence_.give_up(NodeId{index});
}

std::vector<WorkerStatistics> Scheduler::statistics() {
  std::vector workers{host_.statistics};
  for (const DeviceQueue& device : devices_) workers.push_back(device.statistics);
  return workers;
}

}  // namespace heddle::runtime
