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

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds lull{25};
// A program that never pauses must not gather guesses without end.
constexpr std::chrono::seconds longest_wait_for_a_lull{10};

bool is_speculative(Priority priority) { return priority > Priority::tuning; }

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
    last_job_ = Clock::now();
    start_thread_for(priority);
    if (threads_ == 0) return false;
    has_new_job_.notify_one();
    queue_.splice(std::ranges::upper_bound(queue_, priority, {}, &Job::priority), job);
    return true;
  }

 private:
  struct Job {
    Priority priority;
    std::function<void()> run;
    Clock::time_point added = Clock::now();
  };

  bool may_begin(Priority priority) const {
    const unsigned spare_threads = std::max(most_threads_ - 1, 1U);
    if (priority >= Priority::guess) return !awaits_lull_ && busy_threads_ < spare_threads;
    if (priority == Priority::next_code) return busy_threads_ < most_threads_;
    return priority != Priority::tuning || tuning_threads_ < spare_threads;
  }

  void start_thread_for(Priority priority) {
    const unsigned limit = most_threads_ + (is_speculative(priority) ? 0 : speculating_threads_);
    if (threads_ < limit && may_begin(priority) && start_on_large_stack([this] { serve(); })) ++threads_;
  }

  // Returns false if a job of that priority need not wait. It may return early.
  bool await_lull(Priority priority, std::unique_lock<std::mutex>& lock) {
    if (priority < Priority::guess) return false;
    if (has_kernel_run.exchange(false)) last_kernel_ = Clock::now();
    const Clock::time_point until =
        lull + (priority == Priority::idle ? std::max(last_kernel_, last_job_) : last_kernel_);
    if (Clock::now() >= until) return false;
    awaits_lull_ = true;
    has_new_job_.wait_until(lock, until);
    awaits_lull_ = false;
    return true;
  }

  void serve() {
    if (const std::optional<cpu_set_t> cores = cores_of_process()) sched_setaffinity(0, sizeof *cores, &*cores);
    std::unique_lock lock(mutex_);
    while (!queue_.empty() && may_begin(queue_.front().priority)) {
      if (queue_.front().priority >= Priority::guess && Clock::now() - queue_.front().added > longest_wait_for_a_lull) {
        queue_.pop_front();
        continue;
      }
      if (await_lull(queue_.front().priority, lock)) continue;
      Job job = std::move(queue_.front());
      queue_.pop_front();
      const unsigned tuning = job.priority == Priority::tuning ? 1 : 0;
      const unsigned speculating = is_speculative(job.priority) ? 1 : 0;
      tuning_threads_ += tuning;
      speculating_threads_ += speculating;
      ++busy_threads_;
      if (speculating != 0 && !queue_.empty()) start_thread_for(queue_.front().priority);
      lock.unlock();
      std::exchange(job.run, {})();
      if (!is_of_this_process()) return;  // The job forked, and this is the child.
      lock.lock();
      tuning_threads_ -= tuning;
      speculating_threads_ -= speculating;
      --busy_threads_;
      if (job.priority != Priority::idle) last_job_ = Clock::now();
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
  unsigned speculating_threads_ = 0;
  bool awaits_lull_ = false;  // One thread does, for all the guesses.
  std::condition_variable has_new_job_;
  Clock::time_point last_kernel_;  // When one was last seen to have run.
  Clock::time_point last_job_;     // When one was last added, or ended.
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
