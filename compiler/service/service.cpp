#include "compiler/service/service.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "compiler/ir/large_stack.h"
#include "compiler/ir/mappable_memory.h"
#include "compiler/service/fork.h"

namespace heddle::compiler {
namespace {

constexpr std::chrono::milliseconds lull_before_a_guess{25};

// Those of the first thread, since the caller may be a worker that is bound to one.
std::optional<cpu_set_t> cores_of_process() {
  cpu_set_t cores;
  return sched_getaffinity(getpid(), sizeof cores, &cores) == 0 ? std::optional(cores) : std::nullopt;
}

// A thread ends when it finds nothing to do: starting one costs far less than any job, and its stack is large.
class Service {
 public:
  bool is_of_this_process() const { return generation_ == fork_generation(); }

  bool add(Priority priority, std::function<void()> run) {
    if (is_address_space_scarce()) return false;
    std::list<Job> job;  // Outlives the lock, as a job that is refused may hold anything.
    job.push_back({priority, std::move(run)});
    const std::lock_guard lock(mutex_);
    if (threads_ == 0) most_threads_ = service_threads();
    start_thread_for(priority);
    if (threads_ == 0) return false;
    if (priority != Priority::guess) has_urgent_job_.notify_one();
    queue_.splice(std::ranges::upper_bound(queue_, priority, {}, &Job::priority), job);
    return true;
  }

 private:
  struct Job {
    Priority priority;
    std::function<void()> run;
  };

  bool may_begin(Priority priority) const {
    const unsigned spare_threads = std::max(most_threads_ - 1, 1U);
    if (priority == Priority::guess) return !awaits_lull_ && busy_threads_ < spare_threads;
    return priority != Priority::tuning || tuning_threads_ < spare_threads;
  }

  void start_thread_for(Priority priority) {
    if (threads_ < most_threads_ && may_begin(priority) && start_on_large_stack([this] { serve(); })) ++threads_;
  }

  void await_lull(std::unique_lock<std::mutex>& lock) {
    awaits_lull_ = true;
    if (has_urgent_job_.wait_for(lock, lull_before_a_guess) == std::cv_status::no_timeout) note_kernel_running();
    awaits_lull_ = false;
  }

  void serve() {
    if (const std::optional<cpu_set_t> cores = cores_of_process()) sched_setaffinity(0, sizeof *cores, &*cores);
    std::unique_lock lock(mutex_);
    while (!queue_.empty() && may_begin(queue_.front().priority)) {
      if (queue_.front().priority == Priority::guess && has_kernel_run.exchange(false)) {
        await_lull(lock);
        continue;
      }
      Job job = std::move(queue_.front());
      queue_.pop_front();
      const unsigned tuning = job.priority == Priority::tuning ? 1 : 0;
      tuning_threads_ += tuning;
      ++busy_threads_;
      if (job.priority == Priority::guess && !queue_.empty()) start_thread_for(Priority::guess);
      lock.unlock();
      std::exchange(job.run, {})();
      if (!is_of_this_process()) return;  // The job forked, and this is the child.
      lock.lock();
      tuning_threads_ -= tuning;
      --busy_threads_;
    }
    --threads_;
    assert(queue_.empty() || threads_ != 0);
  }

  const ForkGeneration generation_ = fork_generation();
  std::mutex mutex_;      // Guards the rest.
  std::list<Job> queue_;  // By priority, and then by age.
  unsigned most_threads_ = 0;
  unsigned threads_ = 0;
  unsigned busy_threads_ = 0;
  unsigned tuning_threads_ = 0;
  bool awaits_lull_ = false;  // One thread does, for all the guesses.
  std::condition_variable has_urgent_job_;
};

// It is never destroyed, as jobs run on while the process exits. A forked child leaves its parent's untouched.
Service& service() {
  static std::atomic<Service*> current = nullptr;
  Service* found = current;
  if (found && found->is_of_this_process()) return *found;
  auto made = std::make_unique<Service>();
  return current.compare_exchange_strong(found, made.get()) ? *made.release() : *found;
}

}  // namespace

unsigned service_threads() {
  const std::optional<cpu_set_t> cores = cores_of_process();
  return std::max(cores ? static_cast<unsigned>(CPU_COUNT(&*cores)) : std::thread::hardware_concurrency(), 1U);
}

bool Jobs::start(Priority priority, std::function<void()> work, std::function<void()> then) try {
  return service().add(priority, [this, owner = owner_, work = std::move(work), then = std::move(then)] {
    try {
      const ForkDelay delay;  // Destroying the owner takes locks too.
      if (const std::shared_ptr<void> alive = owner.lock(); alive && !is_cancelled_) work();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): whoever needs the result will meet it again.
    }
    if (then) then();
  });
} catch (const std::bad_alloc&) {
  return false;
}

}  // namespace heddle::compiler
