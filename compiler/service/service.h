// The process's one service that compiles in the background.
//
// A job makes something that is kept, under a lock, unless it is there already. So a caller that cannot do without
// the result never waits for the queue: it makes the result itself, and the job later finds nothing left to do.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

namespace heddle::compiler {

// The most urgent first. The last three are for code that may never be needed, so first code never waits for them.
enum class Priority {
  first_code,
  ptx,
  tuning,
  next_code,  // Likely to be needed soon: it takes any core that no other job has.
  guess,      // It begins only while no kernel runs, and leaves a core to the program.
  idle,       // As a guess, but only once the program has neither built nor run anything for a while.
};

inline std::atomic<bool> has_kernel_run = false;  // Since the service last looked.

inline void note_kernel_running() {
  if (!has_kernel_run.load(std::memory_order_relaxed)) has_kernel_run.store(true, std::memory_order_relaxed);
}

// The most jobs that run at once: one for each core of the process. Tuning leaves one of them to the other jobs.
unsigned service_threads();

// The jobs of one program. For any number of threads.
class Jobs {
 public:
  // Before the first job. `owner` holds this object and all that its jobs use. A job keeps it alive while it runs, and
  // so may be the one to destroy it.
  void belong_to(std::weak_ptr<void> owner) { owner_ = std::move(owner); }

  // Queues `work`, which runs on a large stack with every signal blocked; what it throws is dropped. `then` follows on
  // the same thread, even if the work was cancelled, and must neither throw nor wait for another job. Neither runs in
  // a forked child. Returns false, and runs neither, if no thread or memory can be spared. A job that has waited long
  // for a lull is dropped, with its `then`.
  bool start(Priority priority, std::function<void()> work, std::function<void()> then = {});

  // Work that has not begun never will. It does not wait for the rest.
  void cancel() { is_cancelled_ = true; }

 private:
  std::weak_ptr<void> owner_;
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace heddle::compiler
