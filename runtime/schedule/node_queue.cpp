#include "runtime/schedule/node_queue.h"

#include <algorithm>
#include <cassert>

#include "runtime/memory/eviction.h"

namespace heddle::runtime {

void NodeQueue::add(Assignment& assignment, Turn& /*turn*/) {
  assert(assignment.stage == Stage::nowhere && assignment.job.node == node_);
  backlog_.add(assignment.reservation);
  move(assignment, Stage::waiting);
  assignment.is_expected = true;
  coherence_.expect(assignment.accesses(), node_, true);
}

void NodeQueue::withdraw(Assignment& assignment, Turn& turn) {
  assert(&assignment != preparing_ && !assignment.is_loading && assignment.job.node == node_);
  if (assignment.stage == Stage::started) {
    --started_;
    if (!assignment.is_direct_transfer()) backlog_.end(assignment.reservation, turn.now);
  } else if (assignment.stage != Stage::nowhere) {
    backlog_.withdraw(assignment.reservation);
  }
  move(assignment, Stage::nowhere);
  assignment.is_loaded = false;
  if (node_ != host_node) unpin(coherence_, node_, assignment.pins);
  assert(in_hand() + waiting_.size() != 0 || backlog_.is_empty());
}

bool NodeQueue::awaits_transfer_to(NodeId node) const {
  return !waiting_.empty() ||
         (node == node_ ? !fetching_.empty() : std::ranges::any_of(fetching_, &Assignment::is_held_up));
}

void NodeQueue::fetch_again(Turn& turn) {
  for (auto next = fetching_.begin(); next != fetching_.end();) fetch(**next++, turn);
}

Assignment* NodeQueue::loot_for(NodeId thief) const {
  constexpr std::size_t candidates = 8;
  if (in_hand() + waiting_.size() < 2) return nullptr;  // A node that is about to begin a job keeps it.
  const auto end = std::next(waiting_.rbegin(), static_cast<std::ptrdiff_t>(std::min(candidates, waiting_.size())));
  const auto found = std::find_if(waiting_.rbegin(), end, [&](const Assignment* assignment) {
    return assignment->movable_to[thief.index()] && assignment != preparing_ && !assignment->is_loading;
  });
  return found == end ? nullptr : *found;
}

void NodeQueue::move(Assignment& assignment, Stage stage) {
  const auto set_of = [&](Stage of) {
    return of == Stage::waiting    ? &waiting_
           : of == Stage::fetching ? &fetching_
           : of == Stage::fetched  ? &fetched_
                                   : nullptr;
  };
  const auto is_using = [](Stage of) { return of > Stage::waiting; };
  if (Spiller* spiller = coherence_.spiller();
      spiller && node_ == host_node && is_using(stage) != is_using(assignment.stage))
    for (const Access& access : assignment.accesses())
      if (access.handle) spiller->note_use(coherence_.replicas_of(*access.handle), is_using(stage));
  if (Assignments* from = set_of(std::exchange(assignment.stage, stage))) from->erase(&assignment);
  if (Assignments* to = set_of(stage))
    to->insert(&assignment);
  else if (std::exchange(assignment.is_expected, false))
    coherence_.expect(assignment.accesses(), node_, false);
}

void NodeQueue::fetch(Assignment& assignment, Turn& turn) {
  if (assignment.stage != Stage::fetching) move(assignment, Stage::fetching);
  const Coherence::Fetched fetched = coherence_.fetch(assignment.accesses(), node_, assignment.job.traced);
  assignment.is_held_up = fetched == Coherence::Fetched::held_up;
  if (fetched == Coherence::Fetched::all) has_data(assignment, turn);
  if (fetched == Coherence::Fetched::lost)
    set_back(assignment, coherence_.describe_loss(assignment.accesses()), false, turn);
}

void NodeQueue::start(Assignment& assignment, std::uint32_t cores, Turn& turn) {
  move(assignment, Stage::started);
  ++started_;
  if (assignment.is_direct_transfer())
    backlog_.withdraw(assignment.reservation);  // It runs beside the stream's jobs.
  else
    backlog_.start(assignment.reservation, turn.now, cores);
}

void NodeQueue::set_back(Assignment& assignment, std::string reason, bool may_run_elsewhere, Turn& turn) {
  withdraw(assignment, turn);
  turn.setbacks.push_back({&assignment, std::move(reason), may_run_elsewhere});
}

}  // namespace heddle::runtime
