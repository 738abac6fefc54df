// How each node takes the tasks in its queue through their data's arrival to their end.
#include <algorithm>

#include "runtime/dispatcher.h"
#include "runtime/runtime.h"
#include "runtime/stream.h"
#include "runtime/trace/tracer.h"
#include "support/attempt.h"

namespace heddle::runtime {
namespace {

using namespace std::chrono_literals;
using Room = Coherence::Room;

// Limits on what a node has committed to, since a more urgent task cannot pass those. Two keep a link or a queue busy.
constexpr std::size_t max_gathering = 2;
constexpr std::size_t max_staged = 8;
constexpr std::size_t min_queue_length = 2;
// Short kernels are queued further ahead, to cover the time that the host takes to wake.
constexpr Duration max_queued_time = 200us;
constexpr int round_trips_queued = 4;  // On another host.
constexpr std::size_t max_queue_length = 64;
// How far down its waiting tasks a node looks for one that can go ahead.
constexpr std::size_t look_ahead = 8;
constexpr std::size_t max_gathering_on_host = 16;

std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (...) {
    return "unknown exception";
  }
}

void declare(const Work& work, const Stream& stream) {
  SmallVector<DeviceAccess, 8> accesses;
  for (const Access& access : work.accesses()) {
    const auto first = static_cast<std::uint64_t>(stream.address({*access.handle, access.offsets().begin}));
    accesses.push_back({{first, first + access.addresses.size()}, access.writes()});
  }
  stream.device().declare({accesses.data(), accesses.size()});
}

}  // namespace

bool Dispatcher::open(NodeId node) {
  if (node == host_node || station(node).is_open) return true;
  has_threads_ = true;
  return station(node).is_open = !attempt([&] { lanes_->open(node); });
}

void Dispatcher::call(NodeId node) {
  if (is_closing_ || !open(node) || std::exchange(station(node).is_called, true)) return;
  lanes_->post(node, Lane::issue, [this, node] { serve(node); }, nullptr);
}

// Releases the lock.
void Dispatcher::settle(Lock& lock, Verdicts& verdicts) {
  serve_host(verdicts);
  lock.unlock();
  if (!verdicts.empty()) runtime_.carry_out(std::exchange(verdicts, {}));
}

void Dispatcher::send_transfers(const std::shared_ptr<Traced>& cause) {
  for (Transfer& taken : coherence_.take_transfers()) {
    if (is_closing_) break;
    const bool is_local = !coherence_.remote(taken.carrier());
    if (is_local) ++transfers_in_flight_;
    const auto shared = std::make_shared<std::pair<Transfer, bool>>(std::move(taken), false);
    const Transfer& transfer = shared->first;
    lanes_->post(
        transfer.carrier(), transfer.route() == Route::download ? Lane::outward : Lane::inward,
        [this, shared, is_local] { shared->second = !(is_local && drops_transfers_) && shared->first.run(); },
        [this, shared, cause](const std::exception_ptr& error, Duration time) {
          if (tracer && shared->second) tracer->transferred(shared->first, time, cause);
          end_transfer(shared->first, shared->second, error, time);
        });
  }
}

void Dispatcher::end_transfer(const Transfer& transfer, bool has_arrived, const std::exception_ptr& error,
                              Duration time) {
  Lock lock = coherence_.lock();
  coherence_.end(transfer, has_arrived, error ? message_of(error).c_str() : nullptr);
  if (!coherence_.remote(transfer.carrier())) --transfers_in_flight_;
  if (has_arrived) {
    links_.observe(transfer, time);
    WorkerStatistics& carrier = station(transfer.carrier()).statistics;
    if (transfer.route() == Route::download)
      (is_retired(transfer.carrier()) && transfer.is_write_back ? carrier.bytes_evacuated : carrier.bytes_out) +=
          transfer.bytes;
    else
      (transfer.route() == Route::upload ? carrier.bytes_in : carrier.bytes_from_peers) += transfer.bytes;
  }
  // Any node may be waiting for these bytes to reach the host, or for the room that the transfer held.
  for (std::uint32_t index = 1; index < node_count(); ++index) {
    const auto may_go_on = [&](const Job* job) { return job->awaits_others || index == transfer.to.node.index(); };
    if (!stations_[index].waiting.empty() || std::ranges::any_of(stations_[index].gathering, may_go_on))
      call(NodeId{index});
  }
  Verdicts verdicts;
  const Jobs& gathering = station(host_node).gathering;
  for (Job* job : std::vector(gathering.begin(), gathering.end())) gather(*job, verdicts);
  if (is_retired_) progress_.notify_all();
  settle(lock, verdicts);
}

void Dispatcher::move(Job& job, Job::Stage stage) {
  using enum Job::Stage;
  const NodeId node = job.task.node_;
  Station& at = station(node);
  const auto jobs_at = [&](Job::Stage of) {
    return of == waiting ? &at.waiting : of == gathering ? &at.gathering : of == gathered ? &at.gathered : nullptr;
  };
  const auto is_using = [](Job::Stage of) { return of != nowhere && of != waiting; };
  if (node == host_node && is_using(stage) != is_using(job.stage))
    coherence_.use_on_host(job.task.work(), is_using(stage));
  if (Jobs* from = jobs_at(std::exchange(job.stage, stage))) from->erase(&job);
  if (Jobs* to = jobs_at(stage))
    to->insert(&job);
  else if (std::exchange(job.is_expected, false))
    coherence_.expect(job.task.work(), node, false);
}

void Dispatcher::gather(Job& job, Verdicts& verdicts) {
  const NodeId node = job.task.node_;
  if (tracer) send_transfers();  // So that those which follow are known to be this job's.
  const Coherence::Gathered gathered = coherence_.gather(job.task.work(), node, &job.awaits_others);
  if (tracer) send_transfers(job.task.work().traced);
  switch (gathered) {
    case Coherence::Gathered::not_yet: return;
    case Coherence::Gathered::lost: return fail(job, coherence_.describe_loss(job.task.work()), verdicts);
    case Coherence::Gathered::all: break;
  }
  if (node == host_node) return start_on_host(job, verdicts);
  planner_.backlog(node).note_has_data(job.booking);
  move(job, Job::Stage::gathered);
}

// While the host is full, it takes one task at a time, and none until it has made what room it can. A task that may
// block is not counted, since it could be waiting for the next. Where nodes steal, the host takes no more than its
// cores can start.
bool Dispatcher::is_held_back(const Job& job) {
  const Station& host = station(host_node);
  if (coherence_.is_host_full() && (coherence_.is_spilling() || host.in_hand() != host.may_block)) return true;
  return job.movable_to.any() && planner_.backlog(host_node).busy_cores() >= job.task.cores().count;
}

void Dispatcher::relieve_host() {
  const std::optional<Coherence::Spill> spill = is_closing_ ? std::nullopt : coherence_.relieve_host();
  if (!spill) return;
  if (!open(spill->node)) {
    coherence_.give_up(spill->node);
    return coherence_.end_spill();
  }
  const auto make_room = [this, spill] {
    Lock lock = coherence_.lock();
    coherence_.make_room_for(*spill, lock);
    Verdicts verdicts;
    settle(lock, verdicts);
  };
  lanes_->post(spill->node, Lane::issue, make_room, nullptr);
}

void Dispatcher::serve_host(Verdicts& verdicts) {
  relieve_host();
  Station& host = station(host_node);
  do {
    while (!host.waiting.empty() && host.gathering.size() < max_gathering_on_host &&
           !is_held_back(**host.waiting.begin())) {
      Job& job = **host.waiting.begin();
      move(job, Job::Stage::gathering);
      gather(job, verdicts);
    }
  } while (steals() && host.waiting.empty() && host.gathering.empty() && steal(host_node, verdicts));
  send_transfers();
}

void Dispatcher::start_on_host(Job& job, Verdicts& verdicts) {
  move(job, Job::Stage::started);
  ++station(host_node).started;
  job.may_block = job.task.work().may_block;
  if (job.may_block) ++station(host_node).may_block;
  planner_.backlog(host_node).start(job.booking, lanes_->now(), job.task.cores().count);
  coherence_.record_use(job.task.work(), host_node);
  verdicts.push_back({Verdict::Kind::run_on_cpu, &job.task});
}

void Dispatcher::serve(NodeId node) {
  Lock lock = coherence_.lock();
  station(node).is_called = false;
  for (Verdicts verdicts;; lock.lock()) {
    const bool has_moved_on = serve_next(node, lock, verdicts);
    settle(lock, verdicts);
    if (!has_moved_on) return;
  }
}

bool Dispatcher::serve_next(NodeId node, Lock& lock, Verdicts& verdicts) {
  Station& at = station(node);
  if (!is_usable(node)) {
    close_down(node, verdicts);
    return false;
  }
  for (Job* job : std::vector(at.gathering.begin(), at.gathering.end())) gather(*job, verdicts);
  send_transfers();

  const bool can_issue = !at.gathered.empty() && has_room_in_queue(node);
  const bool is_passed = can_issue && !at.waiting.empty() && ByUrgency()(*at.waiting.begin(), *at.gathered.begin());
  if ((!can_issue || is_passed) && stage_next(node, lock, verdicts)) return true;
  if (can_issue) {
    issue(**at.gathered.begin(), lock);
    return true;
  }
  return steals() && at.waiting.empty() && at.in_hand() < min_queue_length && steal(node, verdicts);
}

bool Dispatcher::has_room_in_queue(NodeId node) {
  const Backlog& backlog = planner_.backlog(node);
  if (backlog.busy_cores() < min_queue_length * planner_.cores_of(node, 0)) return true;
  const Remote* remote = coherence_.remote(node);
  const Duration enough = max_queued_time + (remote ? round_trips_queued * remote->round_trip : 0us);
  return station(node).started < max_queue_length && backlog.time_left(lanes_->now()) < enough;
}

// Returns whether a waiting task has moved on.
bool Dispatcher::stage_next(NodeId node, Lock& lock, Verdicts& verdicts) {
  Station& at = station(node);
  if (steals() && at.in_hand() >= min_queue_length) return false;
  // By position, since the lock is released meanwhile. Whatever adds a task then calls the node again.
  for (std::size_t index = 0; index < std::min(look_ahead, at.waiting.size()); ++index) {
    Job& job = **std::next(at.waiting.begin(), static_cast<std::ptrdiff_t>(index));
    if (std::cmp_greater_equal(std::distance(at.gathered.begin(), at.gathered.lower_bound(&job)), max_staged)) break;
    if (at.gathering.size() >= max_gathering && !coherence_.has_all(job.task.work(), node)) continue;
    const Room room = stage(job, lock, verdicts);
    if (room != Room::overlaps_one_in_use) return room != Room::full;
  }
  return false;
}

Room Dispatcher::stage(Job& job, Lock& lock, Verdicts& verdicts) {
  const NodeId node = job.task.node_;
  Work& work = job.task.work();
  move(job, Job::Stage::gathering);  // Out of a thief's reach.
  lock.unlock();
  std::exception_ptr error = attempt([&] { work.load({node, accelerator(node), job.pins}); });
  lock.lock();
  Room room = Room::too_small;
  if (!error) error = attempt([&] { room = coherence_.pin(work, node, job.pins, lock); });
  if (room == Room::too_small)
    give_up(job, error ? message_of(error) : "its data does not fit", verdicts);
  else if (room == Room::pinned)
    gather(job, verdicts);
  else
    move(job, Job::Stage::waiting);
  send_transfers();
  return room;
}

void Dispatcher::issue(Job& job, Lock& lock) {
  Task& task = job.task;
  const NodeId node = task.node_;
  move(job, Job::Stage::started);
  ++station(node).started;
  planner_.backlog(node).start(job.booking, lanes_->now(), planner_.cores_of(node, 0));
  lock.unlock();

  runtime_.start(task);
  if (tracer) job.issued = Clock::now();
  std::exception_ptr error;
  std::optional<std::string> refusal;
  try {
    accelerator(node).start_timing();
    const Stream stream(node, accelerator(node), job.pins);
    if (const Remote* remote = accelerator(node).remote(); remote && remote->is_cpu) declare(task.work(), stream);
    task.work().issue(stream);
  } catch (const Declined& declined) {
    refusal = declined.what();
  } catch (...) {
    error = std::current_exception();
  }
  // Even after a refusal, since what was queued before it may still be using the task's room.
  const std::exception_ptr mark_error = attempt([&] { accelerator(node).mark(); });
  lock.lock();
  if (!refusal) coherence_.record_use(task.work(), node);
  lock.unlock();
  if (!refusal && !error && !mark_error && !job.piece) runtime_.note_queued(task);

  lock.lock();
  lanes_->post(
      node, Lane::complete,
      [this, &job, node, mark_error] {
        if (mark_error) std::rethrow_exception(mark_error);
        job.device_time = accelerator(node).await_mark();
      },
      [this, &job, error, refusal](const std::exception_ptr& fault, Duration waited) {
        complete(job, job.device_time.value_or(waited), error ? error : fault, refusal);
      });
}

void Dispatcher::complete(Job& job, Duration time, std::exception_ptr error,
                          const std::optional<std::string>& refusal) {
  Task& task = job.task;
  const NodeId node = task.node_;
  if (refusal) {
    Lock lock = coherence_.lock();
    Verdicts verdicts;
    give_up(job, *refusal, verdicts);
    return settle(lock, verdicts);
  }
  if (tracer) tracer->ran(task.work(), node, planner_.cores_of(node, 0), job.issued, time);
  if (!error) error = attempt([&] { task.work().finish_on_accelerator({node, accelerator(node), job.pins}, time); });
  runtime_.carry_out({{Verdict::Kind::end, &task, error}});
}

// The node has failed, or the process is exiting.
void Dispatcher::close_down(NodeId node, Verdicts& verdicts) {
  Station& at = station(node);
  for (const Jobs* jobs : {&at.gathered, &at.gathering, &at.waiting})
    while (!jobs->empty())
      give_up(**jobs->begin(), is_retired(node) ? "the process is exiting" : "it has failed", verdicts);
  if (!is_retired(node) || at.started != 0 || std::exchange(at.is_evacuated, true)) return;
  if (coherence_.is_usable(node)) coherence_.evacuate(node);
  send_transfers();
  progress_.notify_all();
}

}  // namespace heddle::runtime
