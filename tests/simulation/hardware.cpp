#include "tests/simulation/hardware.h"

#include <stdexcept>

#include "support/attempt.h"

namespace heddle::simulation {
namespace {

using namespace std::chrono_literals;
using runtime::CpuJob;
using runtime::DeviceAddress;
using runtime::NodeId;

// What the host adds. The yardstick is charged none of these.
constexpr Duration wake_time = 10us;    // For a sleeping thread to run.
constexpr Duration issue_time = 5us;    // For the dispatcher and the driver to queue a launch.
constexpr Duration launch_delay = 5us;  // From then until an idle GPU starts it.
// For the program's process to plan a task or a transfer on another host, order it and hear of its end.
constexpr Duration order_time = 50us;

std::uint64_t bytes_in(runtime::DeviceMemory::Ranges ranges) {
  std::uint64_t bytes = 0;
  for (const Range range : ranges) bytes += range.size();
  return bytes;
}

class VirtualExecutor final : public runtime::Executor {
 public:
  explicit VirtualExecutor(Timeline& timeline) : timeline_(timeline) {}

  Time now() const override { return timeline_.now(); }
  void open(NodeId /*node*/) override {}

  void post(NodeId node, runtime::DeviceThread thread, Step step, Sequel sequel) override {
    Queue& queue = queues_[{node, thread}];
    queue.emplace_back(std::move(step), std::move(sequel));
    if (queue.size() == 1) timeline_.at(now() + wake_time, [this, &queue] { run_front(queue); });
  }

 private:
  using Queue = std::deque<std::pair<Step, Sequel>>;

  void run_front(Queue& queue) {
    timeline_.blocked_until = now();
    const std::exception_ptr error = attempt(queue.front().first);
    timeline_.at(timeline_.blocked_until, [this, &queue, error, began = now()] {
      if (const Sequel& sequel = queue.front().second)
        sequel(error, now() - began);
      else if (error)
        std::rethrow_exception(error);
      queue.pop_front();
      if (!queue.empty()) run_front(queue);
    });
  }

  Timeline& timeline_;
  std::map<std::pair<NodeId, runtime::DeviceThread>, Queue> queues_;
};

struct VirtualEvent final : runtime::Event {
  VirtualEvent(Timeline& timeline, Time reached, Duration time) : timeline(timeline), reached(reached), time(time) {}

  std::optional<Duration> wait() override {
    if (reached > timeline.now()) timeline.blocked_until = reached + wake_time;
    return time;
  }

  Timeline& timeline;
  const Time reached;
  const Duration time;
};

class VirtualCores final : public runtime::Processor {
 public:
  VirtualCores(Timeline& timeline, runtime::CpuListener& listener, std::uint32_t cores)
      : timeline_(timeline), listener_(listener), free_cores_(cores) {}

  void post(const CpuJob& task) override {
    waiting_.emplace(task.job->priority, task);
    start_next();
  }
  void offer(const CpuJob& task) override { post(task); }
  void help(const runtime::Interest& interest) override {
    while (!interest.is_met()) timeline_.run_next();
  }

 private:
  void start_next() {
    while (!waiting_.empty() && waiting_.begin()->second.plan.parts <= free_cores_) {
      const CpuJob job = waiting_.extract(waiting_.begin()).mapped();
      const Duration work = job.plan.expected.value_or(0s);
      const auto cores = static_cast<Duration::rep>(job.plan.parts);
      free_cores_ -= job.plan.parts;
      listener_.started(*job.job);
      timeline_.at(timeline_.now() + (cores == 0 ? 0s : wake_time + work / cores), [this, job, work] {
        free_cores_ += job.plan.parts;
        for (const CpuJob& next : listener_.executed(*job.job, work, nullptr)) post(next);
        start_next();
      });
    }
  }

  Timeline& timeline_;
  runtime::CpuListener& listener_;
  std::uint64_t free_cores_;
  std::multimap<std::int64_t, CpuJob, std::greater<>> waiting_;
};

}  // namespace

void Timeline::run_next() {
  if (events_.empty()) throw std::logic_error("the simulated machine is idle with work left to do");
  const auto event = events_.extract(events_.begin());
  now_ = event.key();
  event.mapped()();
}

void Timeline::run_until(Time time) {
  while (!events_.empty() && events_.begin()->first <= time) run_next();
  now_ = time;
}

Time VirtualGpu::give_order() { return home_.free = std::max(home_.free, timeline_.blocked_until) + order_time; }

void VirtualGpu::begin(std::span<const runtime::DeviceAccess> /*accesses*/) {
  timed_from_ = std::max(queue_free_, remote() ? give_order() + remote()->round_trip / 2 : timeline_.blocked_until);
}

void VirtualGpu::launch(runtime::DeviceKernel& kernel, std::span<std::byte> /*block*/) {
  run_for(static_cast<VirtualKernel&>(kernel).time);
}

void VirtualGpu::run_for(Duration time) {
  timeline_.blocked_until += issue_time;
  queue_free_ = std::max(timed_from_, timeline_.blocked_until + launch_delay) + kernel_overhead + time;
}

std::unique_ptr<runtime::Event> VirtualGpu::record() {
  const Duration time = queue_free_ - timed_from_;
  if (!remote()) return std::make_unique<VirtualEvent>(timeline_, queue_free_, time);
  return std::make_unique<VirtualEvent>(timeline_, queue_free_ + remote()->round_trip / 2, time * machine_.cores);
}

runtime::Accelerator VirtualGpu::make(Timeline& timeline, const Machine& machine, const Gpu& gpu, Home& home) {
  const auto made = std::make_shared<VirtualGpu>(timeline, machine, gpu, home);
  return {{.name = gpu.name,
           .is_cpu = gpu.remote.has_value(),
           .is_local = !gpu.remote,
           .compute_units = machine.cores,
           .round_trip = gpu.remote ? gpu.remote->round_trip : 0s},
          made,
          made};
}

std::optional<DeviceAddress> VirtualGpu::allocate(std::size_t bytes) {
  if (used_bytes_ + bytes > capacity()) return std::nullopt;
  if (remote()) timeline_.blocked_until = give_order() + remote()->round_trip;
  used_bytes_ += bytes;
  blocks_.emplace(next_address_, bytes);
  return std::exchange(next_address_, next_address_ + bytes);
}

void VirtualGpu::carry(Ranges ranges, double rate, Time& link_free) {
  timeline_.blocked_until = link_free = std::max(link_free, timeline_.now()) + transfer_time(bytes_in(ranges), rate);
}

// It takes its turn on each of the two links.
void VirtualGpu::send(Ranges ranges, int round_trips, Time& senders_link, Time& receivers_link) {
  const Time ordered = give_order();
  const Duration on_the_wire = nanoseconds(static_cast<double>(bytes_in(ranges)) / remote()->bytes_per_nanosecond);
  for (Time* link : {&senders_link, &receivers_link}) *link = std::max(*link, ordered) + on_the_wire;
  timeline_.blocked_until = std::max(senders_link, receivers_link) + round_trips * remote()->round_trip;
}

void VirtualGpu::upload(const std::byte* /*from*/, DeviceAddress /*to*/, Ranges ranges) {
  if (remote()) return send(ranges, 1, home_.outward_free, inward_free_);
  carry(ranges, machine_.link_rate, inward_free_);
}

void VirtualGpu::download(DeviceAddress /*from*/, std::byte* /*to*/, Ranges ranges) {
  if (remote()) return send(ranges, 1, outward_free_, home_.inward_free);
  carry(ranges, machine_.link_rate, outward_free_);
}

void VirtualGpu::fetch(DeviceMemory& other, DeviceAddress /*from*/, DeviceAddress /*to*/, Ranges ranges) {
  Time& senders_link = static_cast<VirtualGpu&>(other).outward_free_;
  if (remote()) return send(ranges, 2, senders_link, inward_free_);
  carry(ranges, machine_.peer_rate, senders_link);
}

std::unique_ptr<runtime::Executor> virtual_executor(Timeline& timeline) {
  return std::make_unique<VirtualExecutor>(timeline);
}

std::unique_ptr<runtime::Processor> virtual_cores(Timeline& timeline, runtime::CpuListener& listener,
                                                  std::uint32_t cores) {
  return std::make_unique<VirtualCores>(timeline, listener, cores);
}

}  // namespace heddle::simulation
