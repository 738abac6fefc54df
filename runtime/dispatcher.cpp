// Which node's queue a task joins, and what happens when it cannot stay there.
#include "runtime/dispatcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "runtime/graph.h"
#include "runtime/host_hold.h"
#include "runtime/trace/tracer.h"
#include "support/attempt.h"
#include "support/log.h"

namespace heddle::runtime {
namespace {

bool needs_host(const Work& work) {
  return work.affinity == Work::Affinity::host || std::ranges::any_of(work.accesses(), [](const Access& access) {
           return !access.handle || access.handle->stays_on_host();
         });
}

LinkSpeeds link_speeds(const Coherence& coherence, Models* models, std::size_t nodes) {
  if (models) return {coherence, *models};
  std::vector<std::string> processors(nodes, "accelerator");
  processors.front() = "host";
  Models own(processors);
  return {coherence, own};
}

}  // namespace

Dispatcher::Dispatcher(Runtime& runtime, Offload offload)
    : runtime_(runtime),
      accelerators_(std::move(offload.accelerators)),
      coherence_(accelerators_, offload.host_bytes),
      links_(link_speeds(coherence_, offload.models, accelerators_.size() + 1)),
      planner_(coherence_, links_, accelerators_.size() + 1, offload.policy, offload.splitting, offload.seed),
      stations_(accelerators_.size() + 1),
      lanes_(offload.lanes ? std::move(offload.lanes) : std::make_unique<ThreadLanes>()) {}

Dispatcher::~Dispatcher() {
  const Lock lock = coherence_.lock();
  is_closing_ = true;
}

void Dispatcher::place(Task& ready, Verdicts& verdicts) {
  const Lock lock = coherence_.lock();
  place(ready, {}, {}, verdicts);
  serve_host(verdicts);
}

// It is placed as if those that it follows had just ended, and is taken only if that puts it behind them.
void Dispatcher::place_follower(Task& follower, Verdicts& verdicts) {
  const Lock lock = coherence_.lock();
  const NodeId node = follower.followed_node_;
  Planner::Plan plan;
  std::ignore = attempt([&] {
    Planner::Request request = request_for(follower, {});
    request.lead = planner_.backlog(node).time_left(request.now);
    if (request.nodes[node.index()]) plan = planner_.plan(request);
  });
  if (plan.parts.size() != 1 || plan.parts[0].node != node || plan.parts[0].piece)
    return verdicts.push_back({Verdict::Kind::hand_back, &follower});
  Job& job = jobs_.emplace(&follower, Job{.task = follower, .is_follower = true}).first->second;
  enqueue(job, node, plan.parts[0].booking, verdicts);
}

bool Dispatcher::keep_on_host(Task& later) {
  const Lock lock = coherence_.lock();
  if (coherence_.is_host_full()) return false;
  Work& work = later.work();
  Planner::Request request = request_for(later, {});
  if (!request.nodes[host_node.index()] || !coherence_.has_all(work, host_node)) return false;
  if (request.nodes.count() > 1) {
    if (!work.expected_on(host_node)) return false;  // It must run alone, to be timed.
    request.lead = planner_.backlog(host_node).time_left(request.now);
    const Planner::Plan plan = planner_.plan(request);
    if (plan.parts.size() != 1 || plan.parts[0].node != host_node || plan.parts[0].piece) return false;
  }
  coherence_.record_use(work, host_node);
  work.affinity = Work::Affinity::host;
  for (const Access& access : work.accesses()) {
    if (!access.handle || !coherence_.has_host_limit()) continue;
    access.handle->hold_host();  // Or its data could be moved away before its turn.
    work.keep_alive(make_ref<HostHold>(*access.handle));
  }
  return true;
}

NodeSet Dispatcher::usable_nodes(const Task& task, NodeSet refused) {
  const Work& work = task.work();
  refused |= work.ruled_out();
  NodeSet nodes = needs_host(work) ? NodeSet() : task.workers().nodes & ~refused;
  for (std::uint32_t index = 1; index < node_count(); ++index)
    if (nodes[index] && !is_usable(NodeId{index})) nodes.reset(index);
  return nodes;
}

Planner::Request Dispatcher::request_for(const Task& task, NodeSet refused) {
  const Work& work = task.work();
  const NodeSet preferred = usable_nodes(task, refused);
  NodeSet nodes = preferred;
  if (nodes.none() || work.affinity == Work::Affinity::data)
    nodes[host_node.index()] = !work.ruled_out()[host_node.index()];
  const std::uint64_t slabs = task.whole_ || (nodes >> 1).none() ? 1 : work.slabs();
  return {.work = work,
          .slab_count = slabs,
          .slabs = {0, slabs},
          .nodes = nodes,
          .preferred = preferred,
          .cores = task.cores().count,
          .priority = task.priority(),
          .turn = task.number_,
          .chain_behind = task.chain_behind_,
          .now = lanes_->now()};
}

// With no slabs given, all of it.
void Dispatcher::place(Task& task, Range slabs, NodeSet refused, Verdicts& verdicts) {
  Planner::Plan plan;
  const std::exception_ptr error = attempt([&] {
    while (plan.parts.empty()) {
      Planner::Request request = request_for(task, refused);
      if (request.nodes.none()) throw std::runtime_error("no worker can run the task");
      if (!slabs.empty()) std::tie(request.slabs, request.slab_count) = std::pair(slabs, task.work().slabs());
      plan = planner_.plan(request);
      if (plan.parts.empty()) {
        if (request.nodes[host_node.index()]) throw std::logic_error("the rest of a launch could not be made");
        warn("a task's data does not fit in any of its nodes");
        refused |= request.nodes;
      }
      const auto closed = std::ranges::find_if(plan.parts, [&](const Planner::Part& part) { return !open(part.node); });
      if (closed == plan.parts.end()) continue;
      refused.set(closed->node.index());
      plan = {};
    }
  });
  if (error) return verdicts.push_back({Verdict::Kind::end, &task, error});

  if (!plan.parts[0].piece) {
    Job& job = jobs_.try_emplace(&task, Job{.task = task}).first->second;
    job.refused = refused;
    job.movable_to =
        steals() && task.work().affinity == Work::Affinity::compute ? usable_nodes(task, refused) : NodeSet();
    return enqueue(job, plan.parts[0].node, plan.parts[0].booking, verdicts);
  }
  if (tracer) tracer->remark(task.work(), "split into pieces; the estimates are for running it whole");
  Whole& whole = wholes_[&task];
  whole.pieces_left = plan.parts.size();
  whole.rest = plan.rest;
  for (Planner::Part& part : plan.parts) {
    if (part.slabs.size() > whole.most_slabs)
      std::tie(whole.most_slabs, task.node_) = std::pair(part.slabs.size(), part.node);
    const Ref<Task> piece = Graph::make_piece(task, std::move(part.piece));
    Job& job = jobs_.emplace(piece.get(), Job{.task = *piece, .piece = piece, .refused = refused}).first->second;
    enqueue(job, part.node, part.booking, verdicts);
  }
}

void Dispatcher::enqueue(Job& job, NodeId node, const Booking& booking, Verdicts& verdicts) {
  job.task.node_ = node;
  job.booking = booking;
  job.arrival = ++arrivals_;
  planner_.backlog(node).add(booking);
  move(job, Job::Stage::waiting);
  const Work& work = job.task.work();
  if (node == host_node && !is_held_back(job) && coherence_.has_all(work, node)) return start_on_host(job, verdicts);
  job.is_expected = true;
  coherence_.expect(work, node, true);
  for_each_node(NodeSet(job.movable_to).set(node.index()).reset(host_node.index()), [&](NodeId taker) { call(taker); });
}

// Takes it off its node, wherever it has got to.
void Dispatcher::withdraw(Job& job) {
  const NodeId node = job.task.node_;
  if (job.stage == Job::Stage::started) {
    --station(node).started;
    if (std::exchange(job.may_block, false)) --station(node).may_block;
    planner_.backlog(node).end(job.booking, lanes_->now());
  } else if (job.stage != Job::Stage::nowhere) {
    planner_.backlog(node).withdraw(job.booking);
  }
  move(job, Job::Stage::nowhere);
  if (node == host_node) return;
  coherence_.unpin(node, job.pins);
  const Station& left = station(node);
  if (!left.waiting.empty() || !left.gathering.empty() || !left.gathered.empty() || steals() || is_retired_) call(node);
}

void Dispatcher::give_up(Job& job, const std::string& reason, Verdicts& verdicts) {
  Task& task = job.task;
  warn(fmt::format("{} cannot take a task, which will run elsewhere: {}", accelerator(task.node_).name(), reason));
  if (tracer) tracer->remark(task.work(), fmt::format("{} refused it: {}", accelerator(task.node_).name(), reason));
  withdraw(job);
  if (job.is_follower) return fail(job, reason, verdicts);
  const NodeSet refused = job.refused.set(task.node_.index());
  if (!job.piece) jobs_.erase(&task);
  place(task, {}, refused, verdicts);
}

// A follower cannot end before those that it follows, so it gets another try once they have.
void Dispatcher::fail(Job& job, const std::string& message, Verdicts& verdicts) {
  withdraw(job);
  if (!job.is_follower)
    return verdicts.push_back({Verdict::Kind::end, &job.task, std::make_exception_ptr(std::runtime_error(message))});
  verdicts.push_back({Verdict::Kind::hand_back, &job.task});
  jobs_.erase(verdicts.back().task);
}

// The least urgent task that it can take, from the node with the most waiting.
bool Dispatcher::steal(NodeId thief, Verdicts& verdicts) {
  constexpr std::size_t candidates = 8;
  Job* loot = nullptr;
  std::size_t longest = 0;
  for (const Station& victim : stations_) {
    if (&victim == &station(thief) || victim.waiting.size() <= longest) continue;
    // A node that is about to begin a task keeps it.
    if (victim.in_hand() + victim.waiting.size() < 2) continue;
    const auto end =
        std::next(victim.waiting.rbegin(), static_cast<std::ptrdiff_t>(std::min(candidates, victim.waiting.size())));
    const auto found =
        std::find_if(victim.waiting.rbegin(), end, [&](const Job* job) { return job->movable_to[thief.index()]; });
    if (found != end) std::tie(loot, longest) = std::pair(*found, victim.waiting.size());
  }
  if (!loot) return false;
  if (thief == host_node && is_held_back(*loot)) return false;
  Booking booking = loot->booking;
  booking.cores = std::clamp(loot->task.work().max_cores, 1U, planner_.cores_of(thief, loot->task.cores().count));
  if (tracer) tracer->remark(loot->task.work(), "stolen by an idle worker");
  withdraw(*loot);
  loot->movable_to.reset();
  enqueue(*loot, thief, booking, verdicts);
  return true;
}

void Dispatcher::note_end(Task& task, const std::exception_ptr& error, Verdicts& verdicts) {
  const Lock lock = coherence_.lock();
  Task* whole = task.whole_;
  wholes_.erase(&task);
  if (const auto found = jobs_.find(&task); found != jobs_.end()) {
    if (found->second.stage == Job::Stage::started) ++station(task.node_).statistics.tasks;
    withdraw(found->second);
    jobs_.erase(found);
  }
  if (whole) end_piece(*whole, error, verdicts);
  serve_host(verdicts);
}

void Dispatcher::end_piece(Task& task, const std::exception_ptr& error, Verdicts& verdicts) {
  Whole& whole = wholes_.at(&task);
  if (!whole.error) whole.error = error;
  if (--whole.pieces_left != 0) return;
  if (whole.error || whole.rest.empty()) return verdicts.push_back({Verdict::Kind::end, &task, whole.error});
  place(task, whole.rest, {}, verdicts);
}

void Dispatcher::retire_accelerators(Duration patience) {
  Lock lock = coherence_.lock();
  is_retired_ = true;
  for (std::uint32_t index = 1; index < node_count(); ++index)
    if (!is_retired(NodeId{index}))
      stations_[index].is_evacuated = true;
    else if (stations_[index].is_open)
      call(NodeId{index});
  const auto is_over = [](const Station& station) { return !station.is_open || station.is_evacuated; };
  if (progress_.wait_for(lock, patience,
                         [&] { return std::ranges::all_of(stations_, is_over) && transfers_in_flight_ == 0; }))
    return;
  // The driver is about to shut down, and to free the buffers that transfers pass through.
  drops_transfers_ = true;
  for (std::uint32_t index = 1; index < node_count(); ++index)
    if (is_retired(NodeId{index})) coherence_.give_up(NodeId{index});
}

std::vector<WorkerStatistics> Dispatcher::statistics() {
  const Lock lock = coherence_.lock();
  std::vector<WorkerStatistics> workers;
  workers.reserve(stations_.size());
  for (const Station& station : stations_) workers.push_back(station.statistics);
  return workers;
}

}  // namespace heddle::runtime
