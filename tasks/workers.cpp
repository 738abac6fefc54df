// The workers as programs see them, and the threads that drive them.
#include <pthread.h>

#include <condition_variable>
#include <mutex>

#include "machine/hardware.h"
#include "runtime/attempt.h"
#include "tasks/library.h"

namespace heddle {

using detail::Library;
using tasks::require;

namespace {

// Neither has a destructor, so exit handlers can use them.
thread_local const Worker* running = nullptr;
thread_local const Worker* driven = nullptr;
thread_local bool is_waiting_forbidden = false;

// Passes a GPU's calls from its issuing thread to the thread that drives it, if one does.
class Handover {
 public:
  void call(runtime::Accelerator& gpu, const std::function<void()>& function) {
    std::unique_lock lock(mutex_);
    Call call{gpu, function};
    pending_ = &call;
    changed_.notify_all();
    changed_.wait(lock, [&] { return !pending_ || !is_driven_; });
    if (pending_) make_call(lock, false);
    if (call.error) std::rethrow_exception(call.error);
  }

  void set_driven(bool is_driven) {
    std::unique_lock lock(mutex_);
    is_driven_ = is_driven;
    changed_.notify_all();
    changed_.wait(lock, [&] { return !is_driven || !is_in_call_; });
  }

  bool step() {
    std::unique_lock lock(mutex_);
    if (!pending_) return false;
    make_call(lock, true);
    return true;
  }

  void drive(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return pending_ != nullptr; }) && !stop.stop_requested())
      make_call(lock, true);
  }

 private:
  struct Call {
    runtime::Accelerator& gpu;
    const std::function<void()>& function;
    std::exception_ptr error;
  };

  void make_call(std::unique_lock<std::mutex>& lock, bool is_on_programs_thread) {
    Call& call = *pending_;
    is_in_call_ = true;
    lock.unlock();
    call.error = runtime::attempt([&] { is_on_programs_thread ? call.gpu.call_here(call.function) : call.function(); });
    lock.lock();
    is_in_call_ = false;
    pending_ = nullptr;
    changed_.notify_all();
  }

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable_any changed_;
  bool is_driven_ = false;
  bool is_in_call_ = false;
  Call* pending_ = nullptr;
};

struct Driving {
  std::atomic<bool> is_claimed = false;
  Handover handover;  // Only for a GPU.
};

Driving& driving(const Worker& worker) {
  static auto& all = *new std::vector<Driving>(Library::get().workers.size());
  return all[worker.index()];
}

std::uint32_t core_of(const Worker& worker) { return static_cast<std::uint32_t>(worker.index()); }

void require_driving(const Worker& worker) {
  require(driven && *driven == worker, "a DrivenWorker is for the thread that made it");
  require(!running, "a task cannot drive a worker");
}

void drive(const Worker& worker, const std::stop_token& stop) {
  if (worker.kind() == WorkerKind::cuda) return driving(worker).handover.drive(stop);
  Library::get().linked.processor().drive(core_of(worker), stop);
}

// HEDDLE_DEVICES=cuda leaves the host out, which makes it the last resort.
machine::Device all_devices() {
  machine::Device all{.workers = {{}, {0, machine::hardware().cpu.cores}}};
  for (const machine::Device& device : machine::devices()) {
    all.workers.nodes |= device.workers.nodes;
    all.has_gpu |= device.has_gpu;
    all.compute_units += device.compute_units;
  }
  all.workers.nodes &= ~(runtime::NodeSet().set() << machine::hardware().local_nodes());  // Functions cannot travel.
  if (all.workers.nodes.none()) all.workers.nodes.set(runtime::host_node.index());
  return all;
}

}  // namespace

Library::Library()
    : device(all_devices()),
      cores(device.workers.cores.count),
      nodes(static_cast<std::uint32_t>(machine::hardware().gpus.size() + 1)),
      gpus(device.workers.nodes & ~runtime::NodeSet(1)),
      linked(*machine::make_sequence(device.workers, {.ordered = false})) {
  for (std::uint32_t core = 0; core < cores; ++core) workers.push_back({core, WorkerKind::cpu, {0, MemoryKind::host}});
  for (std::uint32_t node = 1; node < nodes; ++node)
    workers.push_back({cores + node - 1, WorkerKind::cuda, {node, MemoryKind::cuda}});
  const auto unlock = [] { get().lock.unlock(); };
  pthread_atfork([] { get().lock.lock(); }, unlock, unlock);
}

Library& Library::get() {
  static auto* const library = new Library;
  return *library;
}

const Worker* tasks::running_worker() { return running; }

bool tasks::may_wait() { return !running && !is_waiting_forbidden; }

tasks::NoWaiting::NoWaiting() : was_forbidden_(std::exchange(is_waiting_forbidden, true)) {}

tasks::NoWaiting::~NoWaiting() { is_waiting_forbidden = was_forbidden_; }

void tasks::call_as(const Worker& worker, const detail::Function& function, CudaStream stream,
                    const detail::Slot* slots) {
  const Worker* outer = std::exchange(running, &worker);
  try {
    function(stream, slots);
    running = outer;
  } catch (const std::exception& error) {
    running = outer;
    throw runtime::ProgramException(error.what());
  } catch (...) {
    running = outer;
    throw runtime::ProgramException("an exception that is no std::exception");
  }
}

void tasks::issue_on(runtime::NodeId node, runtime::Accelerator& gpu, const std::function<void()>& function) {
  driving(Library::get().worker_of(node)).handover.call(gpu, function);
}

void tasks::drive_until_done(runtime::Task& task) {
  if (!driven) return;
  const std::stop_source source;
  task.notify(runtime::State::complete, [source](runtime::State) { source.request_stop(); });
  drive(*driven, source.get_token());
}

std::string Worker::name() const {
  if (kind_ == WorkerKind::cpu) return fmt::format("cpu{}", index_);
  return machine::worker_name(runtime::NodeId(static_cast<std::uint32_t>(node_.index())));
}

void v1::set_worker_count(WorkerKind kind, std::size_t count) {
  const bool is_cpu = kind == WorkerKind::cpu;
  require(!is_cpu || (count >= 1 && count <= max_worker_count), "there can be 1 to {} workers on the CPU, not {}",
          max_worker_count, count);
  WorkerCounts counts;
  (is_cpu ? counts.cpus : counts.gpus) = std::min<std::size_t>(count, max_worker_count);
  require(machine::ask_for_workers(counts),
          "set_worker_count must come before the first handle, task, list of workers or OpenCL call");
}

std::span<const Worker> v1::workers() { return Library::get().workers; }

Worker v1::this_worker() {
  require(running != nullptr, "this_worker was called outside a task");
  return *running;
}

DrivenWorker::DrivenWorker(Worker worker) : worker_(worker) {
  require(!running, "a task cannot drive a worker");
  require(!driven, "this thread already drives a worker");
  Library& library = Library::get();
  runtime::Processor& processor = library.linked.processor();
  require(!driving(worker).is_claimed.exchange(true), "another thread already drives {}", worker.name());
  driven = &library.workers[worker.index()];
  ++library.driven_workers;
  if (worker.kind() == WorkerKind::cuda)
    driving(worker).handover.set_driven(true);
  else
    processor.claim(core_of(worker));
}

DrivenWorker::~DrivenWorker() {
  if (worker_.kind() == WorkerKind::cuda)
    driving(worker_).handover.set_driven(false);
  else
    runtime::attempt([&] { Library::get().linked.processor().unclaim(core_of(worker_)); });
  --Library::get().driven_workers;
  driving(worker_).is_claimed = false;
  driven = nullptr;
}

bool DrivenWorker::step() {
  require_driving(worker_);
  if (worker_.kind() == WorkerKind::cuda) return driving(worker_).handover.step();
  return Library::get().linked.processor().step(core_of(worker_));
}

void DrivenWorker::run(const std::stop_token& stop) {
  require_driving(worker_);
  drive(worker_, stop);
}

}  // namespace heddle
