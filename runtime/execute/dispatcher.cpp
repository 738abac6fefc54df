#include "runtime/execute/dispatcher.h"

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
  scheduler_.coherence().on_release = [this](Replicas& replicas) {
    if (is_abandoned_) return;
    replicas.detach_from_host();
    const std::scoped_lock lock(mutex_);
    scheduler_.coherence().forget(replicas);
  };
}

Dispatcher::~Dispatcher() {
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
  for (const auto& [job, pins] : actions.issues)
    executor_->post(job->node, DeviceThread::issue, [this, job, pins] { issue(*job, *pins); }, nullptr);
  for (Job* job : actions.loads)
    if (const std::exception_ptr error = open(job->node))
      perform(scheduler_.loaded(*job, error, executor_->now()), outcomes);
    else
      load(*job);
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

void Dispatcher::load(Job& job) {
  executor_->post(
      job.node, DeviceThread::issue,
      [this, &job] { job.device_run = job.work->on_device(job.node, accelerator(job.node)); },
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

void Dispatcher::issue(Job& job, const Pins& pins) {
  struct Flight {
    DeviceView view;
    Clock::time_point issued;
    std::exception_ptr error;
    std::optional<std::string> refusal;
    std::unique_ptr<Event> event;
    std::optional<Duration> time;
  };
  const NodeId node = job.node;
  const Accelerator& device = accelerator(node);
  listener_.started(job);
  const auto flight = std::make_shared<Flight>(DeviceView{node, *device.stream, *device.memory, pins},
                                               tracer ? Clock::now() : Clock::time_point());
  try {
    begin_stream(job, device, flight->view);
    if (job.device_run) job.device_run->issue(flight->view);
  } catch (const Declined& declined) {
    flight->refusal = declined.what();
  } catch (...) {
    flight->error = std::current_exception();
  }
  // Even after a refusal, since what was issued before it may still be using the job's memory.
  const std::exception_ptr unrecorded = attempt([&] { flight->event = device.stream->record(); });
  if (!flight->error) flight->error = unrecorded;
  answer([&](Time now) { return scheduler_.issued(job, flight->refusal.has_value(), now); });
  if (!flight->refusal && !flight->error && !job.parent) listener_.is_on_stream(job);

  const auto complete = [this, &job, &device, flight](const std::exception_ptr& fault, Duration waited) {
    if (flight->refusal) return answer([&](Time now) { return scheduler_.refused(job, *flight->refusal, now); });
    const Duration time = flight->time.value_or(waited);
    if (tracer) tracer->ran(job.traced, job.node, device.description.cores(), flight->issued, time);
    std::exception_ptr error = flight->error ? flight->error : fault;
    if (!error && job.device_run) error = attempt([&] { job.device_run->finish(flight->view, time); });
    answer([&](Time now) { return scheduler_.executed(job, error, now); });
  };
  executor_->post(
      node, DeviceThread::complete, [flight] { flight->time = flight->event ? flight->event->wait() : std::nullopt; },
      complete);
}

}  // namespace heddle::runtime
