#include "runtime/execute/dispatcher.h"

#include <algorithm>
#include <cassert>

#include "support/attempt.h"

namespace heddle::runtime {
namespace {

using Time = Scheduler::Time;

// Before the lock is taken, since that may analyse a kernel.
void find_cut(Job& job) {
  if (!job.cut && job.work->traits.computes() && job.workers->nodes != only(host_node)) job.cut = job.work->cut({});
}

void begin_stream(const Job& job, const Accelerator& device, const DeviceView& view) {
  SmallVector<DeviceAccess, 8> accesses;
  for (const Access& access : device.description.is_cpu ? job.work->accesses() : Accesses()) {
    const auto first = static_cast<std::uint64_t>(view.address({*access.handle, access.offsets().begin}));
    accesses.push_back({{first, first + access.addresses.size()}, access.writes()});
  }
  view.stream.begin({accesses.data(), accesses.size()});
}

}  // namespace

Dispatcher::Dispatcher(Machine machine, std::unique_ptr<Executor> executor, DeviceListener& listener)
    : listener_(listener),
      has_accelerators_(!machine.accelerators.empty()),
      scheduler_(std::move(machine)),
      executor_(executor ? std::move(executor) : std::make_unique<ThreadExecutor>()) {
  for (std::uint32_t index = 1; index <= scheduler_.accelerators().size(); ++index) {
    const Accelerator& device = accelerator(NodeId{index});
    std::deque<Bursts>& streams = bursts_.emplace_back();
    for (std::uint32_t stream = 0; stream < device.streams(); ++stream)
      streams.emplace_back(NodeId{index}, StreamId{stream}, device, *executor_, static_cast<Owner&>(*this));
    assert(device.streams() == 1 || device.streams() == max_streams);
    assert(device.bursts.empty() || device.bursts.size() == max_streams);
    if (!device.bursts.empty()) nodes_with_bursts_.emplace_back(index);
  }
  scheduler_.coherence().on_release = [this](Replicas& replicas) {
    if (is_abandoned_) return;
    replicas.detach_from_host();
    const std::scoped_lock lock(mutex_);
    scheduler_.coherence().forget(replicas);
  };
}

Dispatcher::~Dispatcher() {
  for (std::deque<Bursts>& streams : bursts_)
    for (Bursts& each : streams) each.stop();
  const std::scoped_lock lock(mutex_);
  is_closing_ = true;
}

template <class Event>
Outcomes Dispatcher::send(Event event) {
  Outcomes outcomes;
  const std::scoped_lock lock(mutex_);
  if (is_closing_) return outcomes;
  perform(event(executor_->now()), outcomes);
  if (is_shutting_down_) progress_.notify_all();
  return outcomes;
}

// From an accelerator's thread.
template <class Event>
void Dispatcher::answer(Event event) {
  if (Outcomes outcomes = send(event); !outcomes.empty()) listener_.carry_out(std::move(outcomes));
}

bool Dispatcher::stays_home(const Job& job) {
  const std::scoped_lock lock(mutex_);
  return scheduler_.exit_early(job);
}

void Dispatcher::choose_stream(Job& job) {
  const auto gains = [&](NodeId node) {
    return job.workers->nodes[node.index()] && job.work->gains_from_overlap(node, accelerator(node).description);
  };
  if (std::ranges::any_of(nodes_with_bursts_, gains)) job.stream = StreamId{streams_chosen_++ % max_streams};
}

std::unique_lock<std::mutex> Dispatcher::join_burst(Job& job, std::optional<NodeId> behind) {
  std::unique_lock<std::mutex> joined;
  if (!has_threads_.load(std::memory_order_relaxed)) return joined;
  attempt([&] {
    for (const NodeId node : nodes_with_bursts_) {
      if (behind.value_or(node) != node || !job.workers->nodes[node.index()]) continue;
      Work::Repeat repeat = job.work->repeat_on(node);
      if (!repeat.run || !scheduler_.may_join_burst(job, repeat.time)) continue;
      if (!has_had_bursts_.load(std::memory_order_relaxed)) has_had_bursts_ = true;
      joined = bursts(node, job.stream).add(job, std::move(repeat));
      if (joined) return;
    }
  });
  return joined;
}

// Work repeats only on a node that has its threads.
bool Dispatcher::admit(const Job& job, NodeId node, Duration time, BurstClaim& claim, Pins& its_own) {
  const std::scoped_lock lock(mutex_);
  return scheduler_.join_burst(job, node, time, claim, its_own);
}

void Dispatcher::burst_ended(NodeId node, BurstClaim& claim, Outcomes retirements) {
  const Outcomes more = send([&](Time now) { return scheduler_.burst_ended(node, claim, retirements.size(), now); });
  retirements.insert(retirements.end(), more.begin(), more.end());
  listener_.carry_out(std::move(retirements));
}

bool Dispatcher::prefers_host(Job& job, bool is_member) {
  if (!has_accelerators_) return true;
  std::ignore = attempt([&] { find_cut(job); });
  const std::scoped_lock lock(mutex_);
  return scheduler_.prefers_host(job, is_member, executor_->now());
}

Outcomes Dispatcher::ready(Job& job) {
  std::ignore = attempt([&] { find_cut(job); });
  return send([&](Time now) { return scheduler_.ready(job, now); });
}

Outcomes Dispatcher::ready_behind(Job& follower, NodeId node) {
  std::ignore = attempt([&] { find_cut(follower); });
  return send([&](Time now) { return scheduler_.ready_behind(follower, node, now); });
}

Outcomes Dispatcher::executed(Job& job, const std::exception_ptr& error) {
  return send([&](Time now) { return scheduler_.executed(job, error, now); });
}

void Dispatcher::shut_down(Duration patience) {
  answer([&](Time now) {
    is_shutting_down_ = true;
    return scheduler_.shut_down(now);
  });
  for_each_bursts([](Bursts& each) { each.close_open(); });
  std::unique_lock lock(mutex_);
  if (progress_.wait_for(lock, patience, [&] { return scheduler_.is_evacuated(); })) return;
  drops_transfers_ = true;  // The driver is about to free the buffers that they pass through.
  scheduler_.give_up_evacuation();
}

std::vector<WorkerStatistics> Dispatcher::statistics() {
  const std::scoped_lock lock(mutex_);
  return scheduler_.statistics();
}

// A node's first action is a load or an allocation. If it can have no threads, that is the answer.
void Dispatcher::perform(Actions actions, Outcomes& outcomes) {
  outcomes.insert(outcomes.end(), actions.outcomes.begin(), actions.outcomes.end());
  for (Transfer& taken : actions.transfers) transfer(std::move(taken));
  for (const auto& [job, pins] : actions.direct_transfers) transfer_directly(*job, *pins);
  for (const auto& [job, pins] : actions.issues)
    executor_->post(job->node, DeviceThread::issue, [this, job, pins] { issue(*job, *pins); }, nullptr);
  for (Job* job : actions.loads) load(*job, DeviceThread::issue, outcomes);
  for (Job* job : actions.slow_loads) load(*job, DeviceThread::load, outcomes);
  for (const AllocationRequest& request : actions.allocations)
    if (const std::exception_ptr error = open(request.node))
      perform(scheduler_.allocated(request, std::nullopt, error, executor_->now()), outcomes);
    else
      allocate(request);
}

std::exception_ptr Dispatcher::open(NodeId node) {
  has_threads_ = true;
  return attempt([&] { executor_->open(node); });
}

void Dispatcher::load(Job& job, DeviceThread thread, Outcomes& outcomes) {
  if (const std::exception_ptr error = open(job.node))
    return perform(scheduler_.loaded(job, error, executor_->now()), outcomes);
  executor_->post(
      job.node, thread, [this, &job] { job.device_run = job.work->on_device(job.node, accelerator(job.node)); },
      [this, &job](const std::exception_ptr& error, Duration) {
        answer([&](Time now) { return scheduler_.loaded(job, error, now); });
      });
}

void Dispatcher::allocate(const AllocationRequest& request) {
  const auto address = std::make_shared<std::optional<DeviceAddress>>();
  executor_->post(
      request.node, DeviceThread::issue,
      [=, this] { *address = accelerator(request.node).memory->allocate(request.bytes()); },
      [=, this](const std::exception_ptr& error, Duration) {
        answer([&](Time now) { return scheduler_.allocated(request, *address, error, now); });
      });
}

void Dispatcher::transfer(Transfer transfer) {
  const NodeId carrier = transfer.carrier();
  const DeviceThread thread = transfer.route() == Route::download ? DeviceThread::outward : DeviceThread::inward;
  const auto shared = std::make_shared<std::pair<Transfer, bool>>(std::move(transfer), false);
  executor_->post(
      carrier, thread,
      [=, this] {
        shared->second = !(drops_transfers_ && accelerator(carrier).description.is_local) && shared->first.run();
      },
      [=, this](const std::exception_ptr& error, Duration time) {
        const auto& [ended, has_arrived] = *shared;
        if (tracer && has_arrived) tracer->transferred(ended.from.node, ended.to.node, ended.bytes, time, ended.cause);
        answer([&](Time now) { return scheduler_.transferred(ended, has_arrived, error, time, now); });
      });
}

// Whatever goes wrong, the host can do it all again.
void Dispatcher::transfer_directly(Job& job, const Pins& pins) {
  const Accelerator& device = accelerator(job.node);
  const bool is_read =
      std::ranges::any_of(job.work->accesses(), [](const Access& access) { return !access.handle && access.writes(); });
  executor_->post(
      job.node, is_read ? DeviceThread::outward : DeviceThread::inward,
      [this, &job, &device, &pins] {
        listener_.started(job);
        if (drops_transfers_) throw Declined("the process is exiting");
        job.work->on_device(job.node, device)
            ->issue({job.node, *device.stream, *device.memory, pins, device.boxes.get()});
      },
      [this, &job, is_read](const std::exception_ptr& error, Duration time) {
        if (error) return answer([&](Time now) { return scheduler_.refused(job, *message_of(error), now); });
        if (tracer) {
          tracer->ran(job.traced, job.node, 1, Clock::now() - time, {});
          if (!std::ranges::all_of(job.work->accesses(), [](const Access& access) { return !!access.handle; }))
            tracer->transferred(is_read ? job.node : host_node, is_read ? host_node : job.node,
                                job.work->traits.direct_bytes, time, job.traced);
        }
        answer([&](Time now) { return scheduler_.executed(job, nullptr, now); });
      });
}

void Dispatcher::issue(Job& job, const Pins& pins) {
  struct Flight {
    DeviceView view;
    Clock::time_point issued;
    std::exception_ptr error;
    std::optional<std::string> refusal;
    std::unique_ptr<Event> event;
    std::optional<Duration> time;
    std::atomic<bool> may_end = false;  // The scheduler and the graph have heard that it is on the stream.
  };
  const NodeId node = job.node;
  const Accelerator& device = accelerator(node);
  listener_.started(job);
  const auto flight = std::make_shared<Flight>(DeviceView{node, device.stream_at(job.stream), *device.memory, pins},
                                               tracer ? Clock::now() : Clock::time_point());
  bursts(node, job.stream).reserve_stream();
  try {
    begin_stream(job, device, flight->view);
    if (job.device_run) job.device_run->issue(flight->view);
  } catch (const Declined& declined) {
    flight->refusal = declined.what();
  } catch (...) {
    flight->error = std::current_exception();
  }
  // Even after a refusal, since what was issued before it may still be using the job's memory.
  const std::exception_ptr unrecorded = attempt([&] { flight->event = flight->view.stream.record(); });
  if (!flight->error) flight->error = unrecorded;

  const auto complete = [this, &job, &device, flight](const std::exception_ptr& fault, Duration waited) {
    flight->may_end.wait(false);
    if (flight->refusal) return answer([&](Time now) { return scheduler_.refused(job, *flight->refusal, now); });
    const Duration time = flight->time.value_or(waited);
    if (!device.description.is_cpu) job.device_time = flight->time;
    if (tracer) tracer->ran(job.traced, job.node, device.description.cores(), flight->issued, time);
    std::exception_ptr error = flight->error ? flight->error : fault;
    if (!error && job.device_run) error = attempt([&] { job.device_run->finish(flight->view, time); });
    answer([&](Time now) { return scheduler_.executed(job, error, now); });
  };
  bursts(node, job.stream)
      .release_stream([flight] { flight->time = flight->event ? flight->event->wait() : std::nullopt; }, complete);
  answer([&](Time now) { return scheduler_.issued(job, flight->refusal.has_value(), now); });
  const auto let_it_end = [&] {
    flight->may_end = true;
    flight->may_end.notify_one();
  };
  if (flight->refusal || flight->error || job.parent) return let_it_end();
  listener_.is_on_stream(job, let_it_end);
}

}  // namespace heddle::runtime
