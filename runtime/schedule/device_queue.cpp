#include "runtime/schedule/device_queue.h"

#include <algorithm>
#include <cassert>

#include "runtime/memory/eviction.h"

namespace heddle::runtime {
namespace {

using namespace std::chrono_literals;

// Limits on what a node has committed to, since a more urgent job cannot pass those. Two keep a link or a stream busy.
constexpr std::size_t max_fetching = 2;
constexpr std::size_t max_fetched = 8;
constexpr std::size_t min_stream_length = 2;
// Short kernels are issued further ahead, to cover the time that the host takes to wake, and a network's delay.
constexpr Duration max_issued_time = 200us;
constexpr int round_trips_issued = 4;
constexpr std::size_t max_stream_length = 64;

// A driver takes about a thousand operations, and then blocks its caller. Behind a long kernel, that must not be one of
// the program's threads.
constexpr std::size_t max_in_bursts_behind_long_work = 512;
constexpr Duration least_long_work = 1ms;

// How far down its waiting jobs a node looks for one that can go ahead.
constexpr std::size_t look_ahead = 8;

}  // namespace

void DeviceQueue::withdraw(Assignment& assignment, Turn& turn) {
  if (assignment.stage == Stage::started && !assignment.is_direct_transfer())
    --on_stream_[assignment.job.stream.index()];
  NodeQueue::withdraw(assignment, turn);
}

void DeviceQueue::advance(Turn& turn) {
  if (Spiller* spiller = coherence_.spiller(); spiller && !is_busy_) {
    if (std::optional<AllocationRequest> request = spiller->take_request(coherence_, node_)) {
      turn.actions.allocations.push_back(std::move(*request));
      is_busy_ = true;
    }
  }
  if (!is_usable()) return close_down(turn);
  fetch_again(turn);
  while (!is_busy_) {
    Assignment* next = next_to_issue(turn.now);
    const bool is_passed = next && !waiting_.empty() && ByUrgency()(*waiting_.begin(), next);
    if ((!next || is_passed) && prepare_next(turn)) continue;
    if (!next) return;
    start(*next, coherence_.description(node_).cores(), turn);
    ++on_stream_[next->job.stream.index()];
    turn.actions.issues.push_back({&next->job, &next->pins});
    is_busy_ = true;
  }
}

bool DeviceQueue::join_burst(const Job& job, Duration time, BurstClaim& claim, Pins& its_own) {
  const auto has_more_urgent = [&](const Assignments& set) {
    return !set.empty() && (*set.begin())->job.priority > job.priority;
  };
  if (!is_usable() || (lacks_memory_ && !waiting_.empty()) || has_more_urgent(waiting_) || has_more_urgent(fetched_) ||
      (in_bursts_ >= max_in_bursts_behind_long_work && backlog_.started_work() >= least_long_work))
    return false;
  const Work& work = *job.work;
  if (!find_allocations(coherence_, work.accesses(), node_, its_own) ||
      !coherence_.use_if_resident(work.accesses(), node_, work.traits.computes()))
    return false;
  for (Allocation* allocation : its_own) {
    if (std::ranges::count(claim.pins, allocation) != 0) continue;
    claim.pins.push_back(allocation);
    coherence_.allocations(node_).pin(*allocation);
    coherence_.allocations(node_).note_use(*allocation);
  }
  claim.time += time;
  backlog_.add_burst_time(time);
  ++claim.jobs;
  ++in_bursts_;
  return true;
}

void DeviceQueue::end_burst(BurstClaim& claim) {
  assert(in_bursts_ >= claim.jobs);
  unpin(coherence_, node_, claim.pins);
  backlog_.add_burst_time(-claim.time);
  in_bursts_ -= claim.jobs;
}

bool DeviceQueue::would_steal(const Assignment* /*loot*/) const {
  return is_usable() && waiting_.empty() && in_hand() < min_stream_length;
}

Assignment* DeviceQueue::next_to_issue(Clock::time_point now) const {
  if (fetched_.empty()) return nullptr;
  const NodeDescription& description = coherence_.description(node_);
  if (backlog_.busy_cores() < min_stream_length * description.cores() ||
      (started_ < max_stream_length &&
       backlog_.time_left(now) < max_issued_time + round_trips_issued * description.round_trip))
    return *fetched_.begin();
  const auto found =
      std::ranges::find_if(fetched_, [&](const Assignment* one) { return on_stream_[one->job.stream.index()] == 0; });
  return found == fetched_.end() ? nullptr : *found;
}

// Returns whether a waiting job has moved on.
bool DeviceQueue::prepare_next(Turn& turn) {
  if (steals_ && in_hand() >= min_stream_length) return false;
  std::size_t seen = 0;
  for (Assignment* assignment : waiting_) {
    const auto ahead = static_cast<std::size_t>(std::distance(fetched_.begin(), fetched_.lower_bound(assignment)));
    if (++seen > look_ahead || ahead >= max_fetched) break;
    if (assignment->is_loading) continue;
    if (fetching_.size() >= max_fetching && !coherence_.has_all(assignment->accesses(), node_)) continue;
    const Progress progress = prepare(*assignment, turn);
    if (progress != Progress::passed_over) return progress == Progress::made;
  }
  return false;
}

DeviceQueue::Progress DeviceQueue::prepare(Assignment& assignment, Turn& turn) {
  assert(!is_busy_ && assignment.stage == Stage::waiting);
  if (!assignment.is_loaded && !assignment.is_direct_transfer()) {
    if (coherence_.description(node_).gpu && assignment.job.work->lacks_code_on(node_)) {
      turn.actions.slow_loads.push_back(&assignment.job);
      assignment.is_loading = true;
      ++slow_loads_;
      return Progress::passed_over;
    }
    turn.actions.loads.push_back(&assignment.job);
  } else {
    Pinning pinning = pin(coherence_, assignment.accesses(), node_, assignment.pins);
    lacks_memory_ = pinning.result == Pinning::Result::overlaps_one_in_use || pinning.result == Pinning::Result::full;
    switch (pinning.result) {
      case Pinning::Result::pinned: fetch(assignment, turn); return Progress::made;
      case Pinning::Result::too_small: set_back(assignment, "its data does not fit", true, turn); return Progress::made;
      case Pinning::Result::overlaps_one_in_use: return Progress::passed_over;
      case Pinning::Result::full: return Progress::stuck;
      case Pinning::Result::needs_allocation: turn.actions.allocations.push_back(std::move(*pinning.request));
    }
  }
  preparing_ = &assignment;
  is_busy_ = true;
  return Progress::made;
}

void DeviceQueue::loaded(Assignment& assignment, const std::optional<std::string>& error, Turn& turn) {
  if (std::exchange(assignment.is_loading, false)) {
    --slow_loads_;
  } else {
    assert(is_busy_ && preparing_ == &assignment);
    is_busy_ = false;
    preparing_ = nullptr;
  }
  assignment.is_loaded = true;
  if (error) set_back(assignment, *error, true, turn);
}

// The same job goes on at once, or two could keep freeing each other's allocations.
void DeviceQueue::allocated(const AllocationRequest& request, std::optional<DeviceAddress> address,
                            const std::optional<std::string>& error, Turn& turn) {
  assert(is_busy_);
  is_busy_ = false;
  Allocations& allocations = coherence_.allocations(node_);
  allocations.answer(request, address);
  Assignment* assignment = std::exchange(preparing_, nullptr);
  if (error || !assignment) allocations.forget_refusal();
  if (!assignment)
    coherence_.spiller()->end_step();
  else if (error)
    set_back(*assignment, *error, true, turn);
  else if (is_usable())
    prepare(*assignment, turn);
}

void DeviceQueue::issued(Assignment& assignment, bool is_refused) {
  assert(is_busy_ && assignment.stage == Stage::started);
  is_busy_ = false;
  if (!is_refused) coherence_.record_use(assignment.accesses(), node_, assignment.job.work->traits.computes());
}

void DeviceQueue::has_data(Assignment& assignment, Turn& turn) {
  backlog_.note_has_data(assignment.reservation);
  if (!assignment.is_direct_transfer()) return move(assignment, Stage::fetched);
  start(assignment, 1, turn);
  coherence_.record_use(assignment.accesses(), node_, false);
  turn.actions.direct_transfers.push_back({&assignment.job, &assignment.pins});
}

void DeviceQueue::close_down(Turn& turn) {
  if (is_busy_ || slow_loads_ != 0) return;
  for (const Assignments* set : {&fetched_, &fetching_, &waiting_})
    while (!set->empty())
      set_back(**set->begin(), is_shut_down_ ? "the process is exiting" : "it has failed", true, turn);
  if (!is_shut_down_ || started_ != 0 || in_bursts_ != 0 || std::exchange(is_evacuated_, true)) return;
  if (coherence_.is_usable(node_)) evacuate(coherence_, node_);
}

}  // namespace heddle::runtime
