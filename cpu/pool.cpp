// Which thread takes which task, and when threads spin and sleep.
#include "cpu/pool.h"

#include <sched.h>

#include <algorithm>
#include <array>

#include "cpu/thread_state.h"
#include "cpu/tuning.h"

namespace heddle::cpu {

using runtime::CoreRange;
using runtime::CpuPlan;
using runtime::CpuTask;
using runtime::CpuTasks;
using runtime::Interest;

namespace {

bool is_tiny(const CpuPlan& plan) { return plan.expected && *plan.expected < 2 * tuning::min_share; }

bool is_brief_together(const CpuPlan& plan, CoreRange cores) {
  return plan.expected && plan.parts >= cores.count && *plan.expected < cores.count * tuning::max_submitter_share;
}

}  // namespace

Pool::Pool(runtime::Runtime& runtime, const Topology& topology)
    : runtime_(runtime),
      cores_(topology.cores),
      processors_(topology.processors),
      numa_nodes_(topology.nodes_of_cores()),
      scratch_(cores_),
      seats_(cores_) {
  // Under a quota the other processors are not ours, and only the system knows which are free.
  if (cores_ == processors_.size()) {
    seat_on_processor_.resize(std::ranges::max(processors_) + 1);
    for (std::uint32_t core = 0; core < cores_; ++core) seat_on_processor_[processors_[core]] = SeatId{core};
  }
  try {
    for (std::uint32_t core = 0; core < cores_; ++core)
      threads_.emplace_back("heddle-cpu", [this, core] { work_as(SeatId{core}); });
  } catch (...) {
    stop();
    throw;
  }
}

Pool::~Pool() { stop(); }  // NOLINT(bugprone-exception-escape): the list of sleepers is never too long to grow.

void Pool::stop() {
  Seats::Sleepers sleepers;
  Lock lock(lock_);
  is_stopping_ = true;
  seats_.rouse_all(sleepers);
  lock.unlock();
  wake(sleepers);
  threads_.clear();
}

void Pool::post(const CpuTask& job) {
  Seats::Sleepers sleepers;
  Lock lock(lock_);
  enqueue(job);
  // The caller's own core comes last. Whoever answers calls others, if there is more to do.
  seats_.call(job.task->cores(), 1, seat_under_caller().value_or(SeatId{}), &sleepers);
  lock.unlock();
  wake(sleepers);
}

void Pool::offer(const CpuTask& job) {
  const runtime::Work& work = job.task->work();
  if (work.may_block || work.may_run_long || !has_stack_for_kernels()) return post(job);
  if (is_tiny(job.plan) && !work.needs_core && job.plan.scratch_bytes <= tuning::stack_scratch_bytes) {
    alignas(runtime::HostBlock::alignment) std::array<std::byte, tuning::stack_scratch_bytes> scratch;
    return runtime_.post(run_alone(job, std::nullopt, scratch.data()));
  }
  const CoreRange cores = job.task->cores();
  if (!is_tiny(job.plan) && !is_brief_together(job.plan, cores)) return post(job);

  Lock lock(lock_);
  const std::optional<SeatId> seat = seat_guest(cores);
  lock.unlock();
  if (!seat) return post(job);
  const CpuTasks freed = run(job, *seat);
  lock.lock();
  for (const CpuTask& next : freed) enqueue(next);
  unseat_guest(*seat, lock);
}

void Pool::help(const Interest& interest) {
  if (!has_stack_for_kernels()) return;
  Lock lock(lock_);
  const std::optional<SeatId> seat = seat_guest(interest.cores());
  if (!seat) return;
  while (!interest.is_met() && !seats_.is_claimed(*seat)) {
    const Found found = run_next(*seat, &interest, lock);
    if (found == Found::only_others_work || (found == Found::nothing && !idle(*seat, &interest, lock))) break;
  }
  unseat_guest(*seat, lock);
}

void Pool::claim(std::uint32_t core) {
  Lock lock(lock_);
  seats_.set_claimed(SeatId{core}, true);
  while (!seats_.seat_claimant(SeatId{core})) {
    lock.unlock();
    std::this_thread::sleep_for(tuning::idle_spin);
    lock.lock();
  }
}

bool Pool::step(std::uint32_t core) {
  Lock lock(lock_);
  const Found found = run_next(SeatId{core}, nullptr, lock);
  call_others(SeatId{core}, lock);
  return found == Found::work;
}

void Pool::drive(std::uint32_t core, const std::stop_token& stop) {
  const SeatId seat{core};
  const std::stop_callback on_stop(stop, [&] {
    Seats::Sleepers sleepers;
    const Lock lock(lock_);
    seats_.rouse(seat, sleepers);
    wake(sleepers);
  });
  Lock lock(lock_);
  while (!stop.stop_requested()) {
    if (run_next(seat, nullptr, lock) != Found::nothing || idle(seat, nullptr, lock)) continue;
    seats_.set_activity(seat, Seats::Activity::asleep);
    sleep(seat, lock);
  }
  seats_.set_activity(seat, Seats::Activity::busy);
  call_others(seat, lock);
}

void Pool::unclaim(std::uint32_t core) {
  Lock lock(lock_);
  seats_.set_claimed(SeatId{core}, false);
  unseat_guest(SeatId{core}, lock);
}

void Pool::sleep(SeatId seat, Lock& lock) {
  const std::uint32_t seen = seats_.alarm(seat).load(std::memory_order_relaxed);
  lock.unlock();
  sleep_while(seats_.alarm(seat), seen);
  lock.lock();
}

void Pool::work_as(SeatId seat) {
  const std::span<const unsigned> processors(processors_);
  become_worker(seat_on_processor_.empty() ? processors : processors.subspan(seat.index(), 1));
  Lock lock(lock_);
  while (!is_stopping_) {
    if (seats_.holder(seat) != Seats::Holder::worker) {
      sleep(seat, lock);
    } else if (seats_.is_claimed(seat)) {
      unseat_guest(seat, lock);
      lock.lock();
    } else if (run_next(seat, nullptr, lock) == Found::nothing && !idle(seat, nullptr, lock)) {
      seats_.vacate(seat);
    }
  }
}

// Whole tasks come before a share in one, since they need no coordination.
Pool::Found Pool::run_next(SeatId seat, const Interest* interest, Lock& lock) {
  seats_.set_activity(seat, Seats::Activity::busy);
  Seats::Sleepers sleepers;
  CpuTasks freed;
  if (Queue* queue = next_queue(seat)) {
    const CpuTask job = queue->jobs.front().job;
    if (interest && !interest->covers(*job.task)) return Found::only_others_work;
    queue->jobs.pop();
    if (queue->jobs.empty() && queue->cores.count < cores_) queues_.erase(queues_.begin() + (queue - queues_.data()));
    if (!is_tiny(job.plan)) call_to_queues(seat, sleepers);
    lock.unlock();
    wake(sleepers);
    freed = run(job, seat);
  } else {
    const auto found = std::ranges::find_if(
        teams_, [&](const auto& team) { return team->has_parts_left() && team->cores.contains(seat.index()); });
    if (found == teams_.end()) return Found::nothing;
    Team& team = **found;
    if (interest && !interest->covers(*team.job.task)) return Found::only_others_work;
    if (!team.try_join()) return Found::work;
    lock.unlock();
    freed = assist(team, seat);
  }

  lock.lock();
  bool are_all_ours = true;
  for (const CpuTask& job : freed) {
    enqueue(job);
    are_all_ours = are_all_ours && job.task->cores().contains(seat.index());
  }
  if (!are_all_ours) {
    sleepers.clear();
    call_to_queues(seat, sleepers);
    wake(sleepers);
  }
  return Found::work;
}

// Returns false if nothing has happened, and the seat is still the caller's to give up.
bool Pool::idle(SeatId seat, const Interest* interest, Lock& lock) {
  seats_.set_activity(seat, Seats::Activity::idle);
  const Seats::Word& bell = seats_.bell(seat);
  const auto is_roused = [&, seen = bell.load(std::memory_order_relaxed)] {
    return bell.load(std::memory_order_relaxed) != seen || (interest && interest->is_met());
  };
  lock.unlock();
  spin_until(is_roused, tuning::idle_spin);
  lock.lock();
  return is_roused();
}

// A guest takes the seat of the core that it is on. With any other, it would share a core with that one's worker.
std::optional<SeatId> Pool::seat_guest(CoreRange cores) {
  if (const std::optional<SeatId> own = seat_under_caller())
    return cores.contains(own->index()) && seats_.take_over(*own) ? own : std::nullopt;
  for (const Seats::Holder holder : {Seats::Holder::nobody, Seats::Holder::worker})
    for (std::uint32_t core = cores.first; cores.contains(core); ++core)
      if (seats_.holder(SeatId{core}) == holder && seats_.take_over(SeatId{core})) return SeatId{core};
  return std::nullopt;
}

void Pool::unseat_guest(SeatId seat, Lock& lock) {
  seats_.vacate(seat);
  call_others(seat, lock);
}

void Pool::call_others(SeatId seat, Lock& lock) {
  Seats::Sleepers sleepers;
  call_to_queues(seat, sleepers);
  for (const auto& team : teams_)
    if (team->has_parts_left()) seats_.call(team->cores, team->shares.count(), seat, &sleepers);
  lock.unlock();
  wake(sleepers);
}

std::optional<SeatId> Pool::seat_under_caller() const {
  const auto processor = static_cast<std::size_t>(sched_getcpu());
  return processor < seat_on_processor_.size() ? seat_on_processor_[processor] : std::nullopt;
}

Pool::Queue* Pool::next_queue(SeatId seat) {
  Queue* next = nullptr;
  for (Queue& queue : queues_)
    if (!queue.jobs.empty() && queue.cores.contains(seat.index()) && (!next || next->jobs.front() < queue.jobs.front()))
      next = &queue;
  return next;
}

void Pool::enqueue(const CpuTask& job) {
  const CoreRange cores = job.task->cores();
  auto queue = std::ranges::find(queues_, cores, &Queue::cores);
  if (queue == queues_.end()) queue = queues_.insert(queue, {cores});
  queue->jobs.push({job, job.task->priority(), ++enqueued_});
}

void Pool::call_to_queues(SeatId origin, Seats::Sleepers& sleepers) {
  for (const Queue& queue : queues_) {
    if (queue.jobs.empty()) continue;
    const std::size_t wanted =
        is_tiny(queue.jobs.front().job.plan) ? 1 : std::min<std::size_t>(queue.jobs.size(), cores_);
    seats_.call(queue.cores, static_cast<std::uint32_t>(wanted), origin, &sleepers);
  }
}

void Pool::wake(const Seats::Sleepers& sleepers) {
  for (const Seats::Word* alarm : sleepers) wake_on_word(alarm);
}

}  // namespace heddle::cpu
