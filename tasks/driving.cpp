#include "tasks/driving.h"

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include "support/attempt.h"
#include "tasks/library.h"

namespace heddle::tasks {
namespace {

using detail::Library;

// Passes a GPU's calls from its issuing thread to the thread that drives it, if one does.
class Handover {
 public:
  void call(cuda::SharedStream& gpu, const std::function<void()>& function) {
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
    cuda::SharedStream& gpu;
    const std::function<void()>& function;
    std::exception_ptr error;
  };

  void make_call(std::unique_lock<std::mutex>& lock, bool is_on_programs_thread) {
    Call& call = *pending_;
    is_in_call_ = true;
    lock.unlock();
    call.error = attempt([&] { is_on_programs_thread ? call.gpu.call_here(call.function) : call.function(); });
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

// A DrivenWorker may be destroyed by any thread, or by a task that it is running. Its worker is given back once its own
// thread has stopped running tasks.
struct Driver {
  const DrivenWorker* object = nullptr;  // Null once it has been destroyed.
  std::thread::id thread;                // None once the worker is being given back.
  bool is_claimed = false;               // Until it has been.
  bool is_running_tasks = false;
};

struct Drivable {
  Driver driver;      // Guarded by the library's lock.
  Handover handover;  // Only for a GPU.
};

// The last that this thread claimed. It has no destructor, so exit handlers can use it.
thread_local const Worker* last_claimed = nullptr;

// Made before any is claimed, and never destroyed.
std::vector<Drivable>& drivables() {
  static auto& all = *new std::vector<Drivable>(Library::get().workers.size());
  return all;
}

Driver& driver_of(const Worker& worker) { return drivables()[worker.index()].driver; }
Handover& handover_of(const Worker& worker) { return drivables()[worker.index()].handover; }
std::uint32_t core_of(const Worker& worker) { return static_cast<std::uint32_t>(worker.index()); }

// Takes the library's lock, held.
void give_back_if_unused(const Worker& worker, std::unique_lock<SpinLock>& lock) {
  Driver& driver = driver_of(worker);
  if (driver.object || driver.is_running_tasks || driver.thread == std::thread::id()) return;
  driver.thread = {};
  lock.unlock();
  if (worker.kind() == WorkerKind::cuda)
    handover_of(worker).set_driven(false);
  else
    attempt([&] { Library::get().runtime.processor().unclaim(core_of(worker)); });
  lock.lock();
  driver.is_claimed = false;
  --Library::get().driven_workers;
}

// This thread's use of the worker that it drives. It is false if there is none, and inside a task.
class Driving {
 public:
  Driving() {
    if (!last_claimed || !may_wait()) return;
    const std::scoped_lock lock(Library::get().lock);
    Driver& driver = driver_of(*last_claimed);
    if (driver.thread != std::this_thread::get_id() || std::exchange(driver.is_running_tasks, true)) return;
    worker_ = last_claimed;
    object_ = driver.object;
  }
  Driving(const Driving&) = delete;
  Driving& operator=(const Driving&) = delete;
  ~Driving() {
    if (!worker_) return;
    std::unique_lock lock(Library::get().lock);
    driver_of(*worker_).is_running_tasks = false;
    give_back_if_unused(*worker_, lock);
  }

  explicit operator bool() const { return worker_ != nullptr; }

  void require_for(const DrivenWorker& object) const {
    require(may_wait(), "a task cannot drive a worker");
    require(object_ == &object, "a DrivenWorker is for the thread that made it, and not for another or a forked child");
  }

  bool step() const {
    if (worker_->kind() == WorkerKind::cuda) return handover_of(*worker_).step();
    return Library::get().runtime.processor().step(core_of(*worker_));
  }

  void run(const std::stop_token& stop) const {
    if (worker_->kind() == WorkerKind::cuda) return handover_of(*worker_).drive(stop);
    Library::get().runtime.processor().drive(core_of(*worker_), stop);
  }

 private:
  const Worker* worker_ = nullptr;
  const DrivenWorker* object_ = nullptr;
};

}  // namespace

void issue_on(runtime::NodeId node, cuda::SharedStream& gpu, const std::function<void()>& function) {
  handover_of(Library::get().worker_of(node)).call(gpu, function);
}

bool drives_a_worker() { return static_cast<bool>(Driving()); }

bool step_driven_worker() {
  const Driving driving;
  return driving && driving.step();
}

void drive_until_done(runtime::Task& task) {
  const Driving driving;
  if (!driving) return;
  const std::stop_source source;
  Library::get().runtime.notify(task, runtime::State::complete, [source](runtime::State) { source.request_stop(); });
  driving.run(source.get_token());
}

void give_back_driven_worker() {
  const Driving driving;
  if (!driving) return;
  const std::scoped_lock lock(Library::get().lock);
  driver_of(*last_claimed).object = nullptr;
}

void forget_driven_workers() {
  if (Library::get().driven_workers.exchange(0) == 0) return;
  for (const Worker& worker : Library::get().workers) {
    driver_of(worker) = {};
    std::construct_at(&handover_of(worker));  // The old one may be locked for good.
  }
}

}  // namespace heddle::tasks

namespace heddle {

using detail::Library;

DrivenWorker::DrivenWorker(Worker worker) : worker_(worker) {
  tasks::require(tasks::may_wait(), "a task cannot drive a worker");
  tasks::require(!tasks::drives_a_worker(), "this thread already drives a worker");
  Library& library = Library::get();
  runtime::Processor& processor = library.runtime.processor();
  tasks::watch_for_end_of_thread();
  tasks::Driver& driver = tasks::driver_of(worker);
  std::unique_lock lock(library.lock);
  tasks::require(!driver.is_claimed, "another thread already drives {}", worker.name());
  driver = {.object = this, .thread = std::this_thread::get_id(), .is_claimed = true};
  ++library.driven_workers;
  lock.unlock();
  tasks::last_claimed = &library.workers[worker.index()];
  if (worker.kind() == WorkerKind::cuda)
    tasks::handover_of(worker).set_driven(true);
  else
    processor.claim(tasks::core_of(worker));
}

DrivenWorker::~DrivenWorker() {
  tasks::Driver& driver = tasks::driver_of(worker_);
  std::unique_lock lock(Library::get().lock);
  if (driver.object != this) return;
  driver.object = nullptr;
  tasks::give_back_if_unused(worker_, lock);
}

bool DrivenWorker::step() {
  const tasks::Driving driving;
  driving.require_for(*this);
  return driving.step();
}

void DrivenWorker::run(const std::stop_token& stop) {
  const tasks::Driving driving;
  driving.require_for(*this);
  driving.run(stop);
}

}  // namespace heddle
