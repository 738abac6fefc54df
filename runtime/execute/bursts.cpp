#include "runtime/execute/bursts.h"

#include <algorithm>
#include <cassert>
#include <thread>

#include "support/attempt.h"

namespace heddle::runtime {
namespace {

using namespace std::chrono_literals;

// A burst is full at any of these. Within a replay it may grow to several times as much.
constexpr std::size_t full_burst_jobs = 128;
constexpr std::size_t full_burst_pins = 32;
constexpr Duration full_burst_time = 2ms;
constexpr int most_times_full = 8;

constexpr std::size_t jobs_until_full_one_is_due = full_burst_jobs / 2;

// The stream is flushed at the same places of each replay, so that it sees the same sequences again.
constexpr std::size_t least_between_flushes = 32;

constexpr Duration between_looks = 100us;
constexpr int most_looks_at_one_burst = 10;
constexpr int most_idle_looks = 50;

bool is_full(const BurstClaim& claim, std::size_t times) {
  return claim.jobs >= times * full_burst_jobs || claim.pins.size() >= times * full_burst_pins ||
         claim.time >= static_cast<Duration::rep>(times) * full_burst_time;
}

}  // namespace

std::unique_lock<std::mutex> Bursts::add(Job& job, Work::Repeat repeat) {
  Lock lock(mutex_);
  if (is_reserved_ || is_stopped_) return {};
  if (open_ && is_full(open_->claim, open_->may_be_cut ? 1 : most_times_full)) {
    post(std::move(full_));
    full_ = close();
  }
  if (open_ && open_->may_be_cut && open_->is_replay && open_->claim.jobs >= open_->flushed + least_between_flushes) {
    stream().flush();
    open_->flushed = open_->claim.jobs;
  }
  if (!open_) {
    attempt([&] {
      stream().begin({});
      open_ = std::make_shared<Burst>();
    });
  }
  Pins pins;
  if (!open_ || !owner_.admit(job, node_, repeat.time, open_->claim, pins)) {
    if (open_ && open_->claim.jobs == 0) open_.reset();
    post(std::move(full_));
    return {};
  }
  ++added_;
  if (full_ && open_->claim.jobs == jobs_until_full_one_is_due) is_full_one_due_.store(true, std::memory_order_relaxed);
  is_open_.store(true, std::memory_order_relaxed);
  open_->is_replay = job.steps_left != 0;
  open_->may_be_cut = !open_->is_replay || (job.steps_left - 1) % full_burst_jobs == 0;
  if (!std::exchange(is_watched_, true)) watch_later({Clock::now(), added_, closed_});

  Outcome& retirement = open_->retirements.emplace_back(Outcome{Outcome::Kind::retire, &job});
  if (open_->is_replay) stream().note_replay();
  try {
    repeat.run->issue({node_, stream(), *device_.memory, pins});
  } catch (const Declined&) {
    open_->retirements.pop_back();
    return {};
  } catch (...) {
    retirement.error = std::current_exception();
  }
  job.node = node_;
  job.is_scheduled = true;
  job.device_run = std::move(repeat.run);
  if (tracer) tracer->weigh(job.traced, "brief, and its data is on this device; it is not timed on its own", {});
  return lock;
}

void Bursts::close_open() {
  if (!is_open_.load(std::memory_order_relaxed)) return;
  const Lock lock(mutex_);
  close_and_post();
}

void Bursts::flush() {
  if (!is_open_.load(std::memory_order_relaxed)) return;
  const Lock lock(mutex_);
  if (open_) stream().flush();
}

void Bursts::hurry(const Job* awaited) {
  if (!is_open_.load(std::memory_order_relaxed)) return;
  Lock lock(mutex_);
  if (!open_ || full_ || completions_due_ != 0 || std::ranges::count(open_->retirements, awaited, &Outcome::job) == 0)
    return close_and_post();
  complete_here(*close(), lock);
}

void Bursts::end_full() {
  if (!is_full_one_due_.load(std::memory_order_relaxed)) return;
  Lock lock(mutex_);
  is_full_one_due_.store(false, std::memory_order_relaxed);
  std::shared_ptr<Burst> burst = std::move(full_);
  if (burst && completions_due_ == 0 && burst->event && burst->event->has_passed())
    complete_here(*burst, lock);
  else
    post(std::move(burst));
}

void Bursts::reserve_stream() {
  const Lock lock(mutex_);
  close_and_post();
  is_reserved_ = true;
}

void Bursts::release_stream(Executor::Step wait, Executor::Sequel complete) {
  const Lock lock(mutex_);
  is_reserved_ = false;
  ++completions_due_;
  executor_.post(node_, DeviceThread::complete, std::move(wait),
                 [this, complete = std::move(complete)](const std::exception_ptr& error, Duration time) {
                   complete_in_turn([&] { complete(error, time); });
                 });
}

void Bursts::stop() {
  const Lock lock(mutex_);
  is_stopped_ = true;
}

std::shared_ptr<Bursts::Burst> Bursts::close() {
  is_open_.store(false, std::memory_order_relaxed);
  ++closed_;
  open_->error = attempt([&] { open_->event = stream().record(); });
  return std::exchange(open_, nullptr);
}

void Bursts::close_and_post() {
  post(std::move(full_));
  if (open_ && !is_stopped_) post(close());
}

void Bursts::post(std::shared_ptr<Burst> burst) {
  if (!burst || is_stopped_) return;
  ++completions_due_;
  executor_.post(
      node_, DeviceThread::complete, [this, burst = std::move(burst)] { complete_in_turn([&] { complete(*burst); }); },
      nullptr);
}

void Bursts::complete_here(Burst& burst, Lock& lock) {
  ++completions_due_;
  // With none due it is free, and waiting for it here would reverse the order in which a completion takes the two.
  Lock completing(completing_, std::try_to_lock);
  assert(completing);
  lock.unlock();
  complete(burst);
  completing.unlock();
  --completions_due_;
}

void Bursts::complete_in_turn(const std::function<void()>& completion) {
  Lock completing(completing_);
  completion();
  completing.unlock();
  --completions_due_;
}

void Bursts::complete(Burst& burst) {
  const Clock::time_point began = Clock::now();
  if (!burst.error) burst.error = attempt([&] { burst.event->wait(); });
  const Duration waited = Clock::now() - began;
  const bool is_late = waited > 4 * burst.claim.time + full_burst_time;
  for (Outcome& retirement : burst.retirements) {
    Job& job = *retirement.job;
    if (!retirement.error) retirement.error = burst.error;
    if (is_late) job.device_run->note_late_burst();
    if (tracer)
      tracer->ran(job.traced, node_, 1, began - burst.claim.time, burst.claim.time / std::ssize(burst.retirements));
  }
  owner_.burst_ended(node_, burst.claim, std::move(burst.retirements));
}

// One look. The accelerator's other streams share the thread, and take theirs before the next.
void Bursts::watch(Watch last) {
  std::this_thread::sleep_until(last.time + between_looks);
  const Lock lock(mutex_);
  const Watch now{Clock::now(), added_, closed_, last.closed == closed_ ? last.looks + 1 : 0,
                  last.added == added_ ? last.idle_looks + 1 : 0};
  if (now.idle_looks != 0 || (now.looks >= most_looks_at_one_burst && open_ && open_->may_be_cut)) close_and_post();
  is_watched_ = now.idle_looks < most_idle_looks && !is_stopped_;
  if (is_watched_) watch_later(now);
}

void Bursts::watch_later(const Watch& last) {
  executor_.post(node_, DeviceThread::watch, [this, last] { watch(last); }, nullptr);
}

}  // namespace heddle::runtime
