// The workers as programs see them, and the calls that they make of the program.
#include <pthread.h>

#include <thread>

#include "platform/hardware.h"
#include "tasks/driving.h"
#include "tasks/failures.h"
#include "tasks/library.h"

namespace heddle {

using detail::Library;
using tasks::require;

namespace {

// Neither has a destructor, so exit handlers can use them.
thread_local tasks::RunningTask* running = nullptr;
thread_local bool is_waiting_forbidden = false;

// HEDDLE_DEVICES=cuda leaves the host out, which makes it the last resort.
platform::Device all_devices() {
  platform::Device all{.workers = {{}, {0, platform::hardware().cpu.cores}}};
  for (const platform::Device& device : platform::devices()) {
    all.workers.nodes |= device.workers.nodes;
    all.has_gpu |= device.has_gpu;
    all.compute_units += device.compute_units;
  }
  all.workers.nodes &= ~platform::hardware().links.nodes();  // Functions cannot travel.
  if (all.workers.nodes.none()) all.workers.nodes.set(runtime::host_node.index());
  return all;
}

}  // namespace

Library::Library()
    : device(all_devices()),
      cores(device.workers.cores.count),
      nodes(static_cast<std::uint32_t>(platform::hardware().gpus.count() + 1)),
      gpus(device.workers.nodes & ~runtime::NodeSet(1)),
      runtime(platform::runtime()),
      queue(make_ref<runtime::Queue>(
          device.workers,
          runtime::QueueOptions{
              .ordered = false, .reports_running = false, .failures = runtime::UntoldFailures::Handling::collect})) {
  for (std::uint32_t core = 0; core < cores; ++core) workers.push_back({core, WorkerKind::cpu, {0, MemoryKind::host}});
  for (std::uint32_t node = 1; node < nodes; ++node)
    workers.push_back({cores + node - 1, WorkerKind::cuda, {node, MemoryKind::cuda}});
  runtime.before_each_wait(tasks::await_for_others);
  const auto in_child = [] {
    get().holds.orphan_all_but(std::this_thread::get_id());
    std::erase_if(get().waiters, [](const auto& waiter) { return waiter.second != std::this_thread::get_id(); });
    tasks::forget_driven_workers();
    get().lock.unlock();
  };
  pthread_atfork([] { get().lock.lock(); }, [] { get().lock.unlock(); }, in_child);
}

Library& Library::get() {
  static auto* const library = new Library;
  return *library;
}

void Library::note_reported(const runtime::Failure& failure) {
  const auto locked = runtime.graph();
  if (failure.report == 0) failure.report = ++reports;
  queue->untold_failures.take(failure);
}

std::vector<runtime::FailurePtr> Library::report_all() {
  const auto locked = runtime.graph();
  std::vector<runtime::FailurePtr> failures = queue->untold_failures.take_all();
  if (!failures.empty()) ++reports;
  for (const runtime::FailurePtr& failure : failures) failure->report = reports;
  return failures;
}

bool tasks::may_wait() { return !running && !is_waiting_forbidden; }

tasks::NoWaiting::NoWaiting() : was_forbidden_(std::exchange(is_waiting_forbidden, true)) {}

tasks::NoWaiting::~NoWaiting() { is_waiting_forbidden = was_forbidden_; }

tasks::RunningTask* tasks::RunningTask::current() { return running; }

void tasks::RunningTask::call(const detail::Function& function, CudaStream stream, const detail::Slot* slots) {
  RunningTask* outer = std::exchange(running, this);
  try {
    function(stream, slots);
    if (failure_) throw Error(failure_);
    running = outer;
  } catch (...) {
    running = outer;
    rethrow_for_runtime();
  }
}

void tasks::RunningTask::fail(const char* cause) {
  failure_ = cause;
  throw Error(cause);
}

std::string Worker::name() const {
  if (kind_ == WorkerKind::cpu) return fmt::format("cpu{}", index_);
  return platform::worker_name(runtime::NodeId(static_cast<std::uint32_t>(node_.index())));
}

void v1::set_worker_count(WorkerKind kind, std::size_t count) {
  const bool is_cpu = kind == WorkerKind::cpu;
  require(!is_cpu || (count >= 1 && count <= max_worker_count), "there can be 1 to {} workers on the CPU, not {}",
          max_worker_count, count);
  WorkerCounts counts;
  (is_cpu ? counts.cpus : counts.gpus) = std::min<std::size_t>(count, max_worker_count);
  require(platform::ask_for_workers(counts),
          "set_worker_count must come before the first handle, task, list of workers or OpenCL call");
}

std::span<const Worker> v1::workers() { return Library::get().workers; }

Worker v1::this_worker() {
  require(running != nullptr, "this_worker was called outside a task");
  return running->worker;
}

}  // namespace heddle
