#include "cpu/pool.h"

#include <sched.h>

#include <algorithm>
#include <array>

#include "cpu/thread_state.h"
#include "cpu/tuning.h"

namespace heddle::cpu {

using runtime::CoreRange;
using runtime::CpuJob;
using runtime::CpuJobs;
using runtime::CpuPlan;
using runtime::Interest;

namespace {

bool is_tiny(const CpuPlan& plan) { return plan.expected && *plan.expected < 2 * tuning::min_share; }

bool is_brief_together(const CpuPlan& plan, CoreRange cores) {
  return plan.expected && plan.parts >= cores.count && *plan.expected < cores.count * tuning::max_submitter_share;
}

}  // namespace

Pool::Pool(runtime::CpuListener& listener, const Topology& topology, Duration idle_spin)
    : cores_(topology.cores),
      idle_spin_(idle_spin),
      processors_(topology.processors),
      slots_(cores_),
      runner_(listener, topology, lock_, slots_) {
  // Under a quota the other processors are not ours, and only the system knows which are free.
  if (cores_ == processors_.size()) {
    slot_on_processor_.resize(std::ranges::max(processors_) + 1);
    for (std::uint32_t core = 0; core < cores_; ++core) slot_on_processor_[processors_[core]] = SlotId{core};
  }
  try {
    for (std::uint32_t core = 0; core < cores_; ++core)
      threads_.emplace_back("heddle-cpu", [this, core] { work_as(SlotId{core}); });
  } catch (...) {
    stop();
    throw;
  }
}

Pool::~Pool() { stop(); }  // NOLINT(bugprone-exception-escape): the list of sleepers is never too long to grow.

void Pool::stop() {
  CoreSlots::Sleepers sleepers;
  Lock lock(lock_);
  is_stopping_ = true;
  slots_.rouse_all(sleepers);
  lock.unlock();
  CoreSlots::wake(sleepers);
  threads_.clear();
}

void Pool::post(const CpuJob& job) {
  CoreSlots::Sleepers sleepers;
  Lock lock(lock_);
  enqueue(job);
  // The caller's own core comes last. Whoever answers calls others, if there is more to do.
  slots_.call(job.job->cores, 1, slot_under_caller().value_or(SlotId{}), &sleepers);
  lock.unlock();
  CoreSlots::wake(sleepers);
}

void Pool::offer(const CpuJob& job) {
  if (job.job->may_stall() || !has_stack_for_kernels()) return post(job);
  if (is_tiny(job.plan) && !job.plan.needs_core && job.plan.scratch_bytes <= tuning::stack_scratch_bytes) {
    alignas(runtime::HostBlock::alignment) std::array<std::byte, tuning::stack_scratch_bytes> scratch;
    for (const CpuJob& next : runner_.run_alone(job, std::nullopt, scratch.data())) post(next);
    return;
  }
  const CoreRange cores = job.job->cores;
  if (!is_tiny(job.plan) && !is_brief_together(job.plan, cores)) return post(job);

  Lock lock(lock_);
  const std::optional<SlotId> slot = take_slot(cores);
  lock.unlock();
  if (!slot) return post(job);
  const CpuJobs freed = runner_.run(job, *slot);
  lock.lock();
  for (const CpuJob& next : freed) enqueue(next);
  release_slot(*slot, lock);
}

void Pool::help(const Interest& interest) {
  if (!has_stack_for_kernels()) return;
  Lock lock(lock_);
  const std::optional<SlotId> slot = take_slot(interest.cores());
  if (!slot) return;
  while (!interest.is_met() && !slots_.is_claimed(*slot)) {
    const Found found = run_next(*slot, &interest, lock);
    if (found == Found::only_others_work || (found == Found::nothing && !idle(*slot, &interest, lock))) break;
  }
  release_slot(*slot, lock);
}

void Pool::claim(std::uint32_t core) {
  Lock lock(lock_);
  slots_.set_claimed(SlotId{core}, true);
  while (!slots_.take_claimed(SlotId{core})) {
    lock.unlock();
    std::this_thread::sleep_for(tuning::idle_spin);
    lock.lock();
  }
}

bool Pool::step(std::uint32_t core) {
  Lock lock(lock_);
  const Found found = run_next(SlotId{core}, nullptr, lock);
  call_others(SlotId{core}, lock);
  return found == Found::work;
}

void Pool::drive(std::uint32_t core, const std::stop_token& stop) {
  const SlotId slot{core};
  const std::stop_callback on_stop(stop, [&] {
    CoreSlots::Sleepers sleepers;
    const Lock lock(lock_);
    slots_.rouse(slot, sleepers);
    CoreSlots::wake(sleepers);
  });
  Lock lock(lock_);
  while (!stop.stop_requested()) {
    if (wake_others(lock) || run_next(slot, nullptr, lock) != Found::nothing || idle(slot, nullptr, lock)) continue;
    slots_.set_activity(slot, CoreSlots::Activity::asleep);
    sleep(slot, lock);
  }
  slots_.set_activity(slot, CoreSlots::Activity::busy);
  wake_others(lock);
  call_others(slot, lock);
}

void Pool::unclaim(std::uint32_t core) {
  Lock lock(lock_);
  slots_.set_claimed(SlotId{core}, false);
  release_slot(SlotId{core}, lock);
}

void Pool::sleep(SlotId slot, Lock& lock) {
  const std::uint32_t seen = slots_.sleep_wakeup(slot).load(std::memory_order_relaxed);
  lock.unlock();
  sleep_while(slots_.sleep_wakeup(slot), seen);
  lock.lock();
}

// Returns whether there were any, and so whether it released the lock.
bool Pool::wake_others(Lock& lock) {
  const CoreSlots::Sleepers sleepers = slots_.take_yet_to_wake();
  if (sleepers.empty()) return false;
  lock.unlock();
  CoreSlots::wake(sleepers);
  lock.lock();
  return true;
}

std::uint64_t Pool::looks() {
  const Lock lock(lock_);
  return looks_;
}

void Pool::work_as(SlotId slot) {
  const std::span<const unsigned> processors(processors_);
  become_worker(slot_on_processor_.empty() ? processors : processors.subspan(slot.index(), 1));
  Lock lock(lock_);
  while (!is_stopping_) {
    if (wake_others(lock)) continue;
    if (slots_.holder(slot) != CoreSlots::Holder::worker) {
      sleep(slot, lock);
    } else if (slots_.is_claimed(slot)) {
      release_slot(slot, lock);
      lock.lock();
    } else if (run_next(slot, nullptr, lock) == Found::nothing && !stand_by(slot, lock)) {
      slots_.vacate(slot);
    }
  }
}

// Whole tasks come before a share in one, since they need no coordination.
Pool::Found Pool::run_next(SlotId slot, const Interest* interest, Lock& lock) {
  slots_.set_activity(slot, CoreSlots::Activity::busy);
  ++looks_;
  CpuJobs freed;
  if (Queue* queue = next_queue(slot)) {
    const CpuJob job = queue->jobs.front().job;
    if (interest && !interest->covers(*job.job)) return Found::only_others_work;
    queue->jobs.pop();
    if (queue->jobs.empty() && queue->cores.count < cores_) queues_.erase(queues_.begin() + (queue - queues_.data()));
    CoreSlots::Sleepers sleepers;
    if (!is_tiny(job.plan)) call_to_queues(slot, sleepers);
    lock.unlock();
    CoreSlots::wake(sleepers);
    freed = runner_.run(job, slot);
  } else {
    Team* team = runner_.open_team(slot);
    if (!team) return Found::nothing;
    if (interest && !interest->covers(*team->job.job)) return Found::only_others_work;
    if (!team->members.try_join(slot)) return Found::work;
    lock.unlock();
    freed = runner_.assist(*team, slot);
  }

  lock.lock();
  keep_freed(freed, slot);
  return Found::work;
}

// The slot's holder is about to look for work, and so needs others only for what it may not run.
void Pool::keep_freed(const CpuJobs& freed, SlotId slot) {
  bool are_all_ours = true;
  for (const CpuJob& job : freed) {
    enqueue(job);
    are_all_ours = are_all_ours && job.job->cores.contains(slot.index());
  }
  if (are_all_ours) return;
  CoreSlots::Sleepers sleepers;
  call_to_queues(slot, sleepers);
  CoreSlots::wake(sleepers);
}

// Returns false if nothing has happened, and the slot is still the caller's to give up.
bool Pool::idle(SlotId slot, const Interest* interest, Lock& lock) {
  slots_.set_activity(slot, CoreSlots::Activity::idle);
  const CoreSlots::Word& spin_wakeup = slots_.spin_wakeup(slot);
  NoticeBoard::Reader notices(runner_.notices(), slot);
  const auto is_roused = [&, seen = spin_wakeup.load(std::memory_order_relaxed)] {
    return spin_wakeup.load(std::memory_order_relaxed) != seen || notices.next() || (interest && interest->is_met());
  };
  lock.unlock();
  const bool was_roused = spin_until(is_roused, idle_spin_);
  lock.lock();
  return was_roused || is_roused();
}

// The same for a worker, which meanwhile helps the teams that it has notice of.
bool Pool::stand_by(SlotId slot, Lock& lock) {
  slots_.set_activity(slot, CoreSlots::Activity::idle);
  const CoreSlots::Word& spin_wakeup = slots_.spin_wakeup(slot);
  const std::uint32_t seen = spin_wakeup.load(std::memory_order_relaxed);
  NoticeBoard::Reader notices(runner_.notices(), slot);
  Team* team = nullptr;
  const auto is_roused = [&] {
    team = notices.next();
    return team || spin_wakeup.load(std::memory_order_relaxed) != seen;
  };
  lock.unlock();
  while (spin_until(is_roused, idle_spin_) && team && slots_.go_away(slot, seen)) {
    const bool has_joined = team->has_parts_left() && team->members.try_join(slot);
    if (const CpuJobs freed = has_joined ? runner_.assist(*team, slot) : CpuJobs(); !freed.empty()) {
      lock.lock();
      slots_.set_activity(slot, CoreSlots::Activity::busy);
      slots_.come_back(slot);
      keep_freed(freed, slot);
      return true;
    }
    slots_.come_back(slot);
  }
  lock.lock();
  return is_roused();
}

// A guest takes the slot of the core that it is on. With any other, it would share a core with that one's worker.
std::optional<SlotId> Pool::take_slot(CoreRange cores) {
  if (const std::optional<SlotId> own = slot_under_caller())
    return cores.contains(own->index()) && slots_.take_over(*own) ? own : std::nullopt;
  for (const CoreSlots::Holder holder : {CoreSlots::Holder::nobody, CoreSlots::Holder::worker})
    for (std::uint32_t core = cores.first; cores.contains(core); ++core)
      if (slots_.holder(SlotId{core}) == holder && slots_.take_over(SlotId{core})) return SlotId{core};
  return std::nullopt;
}

void Pool::release_slot(SlotId slot, Lock& lock) {
  slots_.vacate(slot);
  call_others(slot, lock);
}

void Pool::call_others(SlotId slot, Lock& lock) {
  CoreSlots::Sleepers sleepers;
  call_to_queues(slot, sleepers);
  runner_.call_to_teams(slot, sleepers);
  lock.unlock();
  CoreSlots::wake(sleepers);
}

std::optional<SlotId> Pool::slot_under_caller() const {
  const auto processor = static_cast<std::size_t>(sched_getcpu());
  return processor < slot_on_processor_.size() ? slot_on_processor_[processor] : std::nullopt;
}

Pool::Queue* Pool::next_queue(SlotId slot) {
  Queue* next = nullptr;
  for (Queue& queue : queues_)
    if (!queue.jobs.empty() && queue.cores.contains(slot.index()) && (!next || next->jobs.front() < queue.jobs.front()))
      next = &queue;
  return next;
}

void Pool::enqueue(const CpuJob& job) {
  const CoreRange cores = job.job->cores;
  auto queue = std::ranges::find(queues_, cores, &Queue::cores);
  if (queue == queues_.end()) queue = queues_.insert(queue, {cores});
  queue->jobs.push({job, job.job->priority, ++enqueued_});
}

void Pool::call_to_queues(SlotId origin, CoreSlots::Sleepers& sleepers) {
  for (const Queue& queue : queues_) {
    if (queue.jobs.empty()) continue;
    const std::size_t wanted =
        is_tiny(queue.jobs.front().job.plan) ? 1 : std::min<std::size_t>(queue.jobs.size(), cores_);
    slots_.call(queue.cores, static_cast<std::uint32_t>(wanted), origin, &sleepers);
  }
}

}  // namespace heddle::cpu
