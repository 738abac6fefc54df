#include "tasks/waiting.h"

#include <pthread.h>

#include <mutex>
#include <optional>
#include <system_error>
#include <unordered_set>
#include <utility>
#include <vector>

#include "support/attempt.h"
#include "tasks/driving.h"
#include "tasks/failures.h"
#include "tasks/library.h"

namespace heddle::tasks {
namespace {

using detail::Library;

thread_local bool is_awaiting = false;

struct Obstacle {
  Holds::Key hold;
  Ref<runtime::Task> event;
  bool is_through_another_thread = false;
};

// Looks for what a wait is stuck behind. The task goes on meanwhile, and the search ends when it is done, so it takes
// no longer than the wait would have however many tasks and acquisitions there are.
class DeadlockSearch {
 public:
  // With `is_for_all`, the wait is for every task.
  DeadlockSearch(runtime::Task& awaited, bool is_for_all) : awaited_(awaited), is_for_all_(is_for_all) {}

  // One of the thread's acquisitions that must end first, if there is any.
  std::optional<Obstacle> among_holds_of(std::thread::id thread) {
    for (Holds::Key key{thread, nullptr}; goes_on();) {
      const Ref<runtime::Task> event = advance(key);
      if (!event) break;
      if (is_behind(*event)) return Obstacle{key, event, has_met_thread_};
    }
    return std::nullopt;
  }

  // A thread that waits for a task is behind it, and so are that thread's acquisitions.
  bool is_behind(runtime::Task& first) {
    has_met_thread_ = false;
    reach(Ref(&first));
    while (goes_on()) {
      if (!tasks_.empty()) {
        TaskRef later = next_dependant(tasks_.back());
        if (!later)
          tasks_.pop_back();
        else if (is_for_all_ || later.get() == &awaited_)
          return true;
        else
          reach(std::move(later));
      } else if (threads_.empty()) {
        break;
      } else if (Ref<runtime::Task> event = advance(threads_.back())) {
        has_met_thread_ = true;
        reach(std::move(event));
      } else {
        threads_.pop_back();
      }
    }
    return false;
  }

 private:
  struct Visit {
    TaskRef task;
    std::size_t next_dependant = 0;
  };

  TaskRef next_dependant(Visit& visit) {
    const auto locked = library_.runtime.graph();
    return Ref(locked->dependant(*visit.task, visit.next_dependant++));
  }

  bool goes_on() {
    constexpr std::size_t steps_between_pauses = 64;  // A few microseconds.
    if (++steps_ % steps_between_pauses == 0 && !step_driven_worker()) std::this_thread::yield();
    return !is_done(awaited_.state());
  }

  // Moves on to the thread's next hold, and returns its event. Null if there is none.
  Ref<runtime::Task> advance(Holds::Key& key) {
    const std::scoped_lock lock(library_.lock);
    key.second = library_.holds.next(key);
    return key.second ? key.second->event : Ref<runtime::Task>();
  }

  void reach(TaskRef task) {
    if (!reached_.insert(task.get()).second) return;
    std::unique_lock lock(library_.lock);
    for (auto [waiter, end] = library_.waiters.equal_range(task.get()); waiter != end; ++waiter)
      threads_.emplace_back(waiter->second, nullptr);
    lock.unlock();
    tasks_.push_back({std::move(task)});
  }

  Library& library_ = Library::get();
  runtime::Task& awaited_;
  const bool is_for_all_;
  std::unordered_set<const runtime::Task*> reached_;
  std::vector<Visit> tasks_;
  std::vector<Holds::Key> threads_;
  std::size_t steps_ = 0;
  bool has_met_thread_ = false;
};

// One wait by this thread. It is listed before it searches, so of the threads in a cycle the last to come finds it.
class Wait {
 public:
  // A task that is submitted before any acquisition is behind none.
  explicit Wait(runtime::Task& task) : task_(task), is_listed_(library_.holds.size() != 0) {
    if (is_listed_) {
      const std::scoped_lock lock(library_.lock);
      library_.waiters.emplace(&task_, std::this_thread::get_id());
    }
    was_awaiting_ = std::exchange(is_awaiting, true);
  }
  Wait(const Wait&) = delete;
  Wait& operator=(const Wait&) = delete;
  ~Wait() {
    is_awaiting = was_awaiting_;
    if (!is_listed_) return;
    const std::scoped_lock lock(library_.lock);
    auto waiter = library_.waiters.find(&task_);
    while (waiter->second != std::this_thread::get_id()) ++waiter;
    library_.waiters.erase(waiter);
  }

  std::optional<Obstacle> find_obstacle(bool is_for_all) const {
    if (!is_listed_) return std::nullopt;
    DeadlockSearch search(task_, is_for_all);
    std::optional<Obstacle> own = search.among_holds_of(std::this_thread::get_id());
    return own ? own : search.among_holds_of(Holds::nobody);
  }

  void finish(bool with_earlier) const {
    drive_until_done(task_);
    library_.runtime.wait(task_, with_earlier);
  }

 private:
  Library& library_ = Library::get();
  runtime::Task& task_;
  const bool is_listed_;
  bool was_awaiting_;
};

const char* describe(const Obstacle& obstacle) {
  if (obstacle.hold.first == Holds::nobody) return "data that was acquired by a thread that has ended";
  if (!obstacle.is_through_another_thread) return "data that the waiting thread has acquired";
  return "data that another thread has acquired, which is waiting for data that this one has acquired";
}

void remove_obstacle(const Obstacle& obstacle, const char* caller) {
  cancel_tasks_behind(obstacle.hold, *obstacle.event,
                      fmt::format("the tasks that were waiting for an acquisition have been cancelled, since {} would "
                                  "have waited for ever: it needs {}",
                                  caller, describe(obstacle)));
}

void require_may_wait() {
  require(may_wait(), "a task cannot wait for others; use Task::then, or submit what comes next");
}

void await_or_refuse(runtime::Task& task, bool is_for_all) {
  const Wait wait(task);
  if (const auto obstacle = wait.find_obstacle(is_for_all))
    refuse("this wait would never end: it needs {}", describe(*obstacle));
  wait.finish(is_for_all);
}

void await_or_cancel(runtime::Task& task, bool with_earlier, const char* caller) {
  const Wait wait(task);
  while (const auto obstacle = wait.find_obstacle(false)) remove_obstacle(*obstacle, caller);
  wait.finish(with_earlier);
}

// The waits that have already begun can no longer be refused.
void end_thread() {
  give_back_driven_worker();
  Library& library = Library::get();
  std::vector<TaskRef> awaited;
  std::unique_lock lock(library.lock);
  if (!library.holds.orphan(std::this_thread::get_id())) return;
  for (const auto& [task, thread] : library.waiters) awaited.emplace_back(task);
  lock.unlock();
  for (const TaskRef& task : awaited)
    while (const auto obstacle = DeadlockSearch(*task, false).among_holds_of(Holds::nobody))
      remove_obstacle(*obstacle, "a thread");
}

}  // namespace

void await(runtime::Task& task) {
  if (is_done(task.state())) return;
  require_may_wait();
  await_or_refuse(task, false);
}

void await_anyway(runtime::Task& task, const char* caller) { await_or_cancel(task, false, caller); }

void await_for_others(runtime::Task& task, bool with_earlier) {
  if (RunningTask* running = RunningTask::current()) {
    if (&running->task != &task && !DeadlockSearch(task, false).is_behind(running->task)) return;
    running->fail("this wait would never end: a task called OpenCL to wait for a command that is queued behind it");
  }
  if (!is_awaiting && may_wait() && (Library::get().holds.size() != 0 || drives_a_worker()))
    await_or_cancel(task, with_earlier, "an OpenCL call");
}

// The destructors of keys run after those of thread_local variables, and not when the process exits.
void watch_for_end_of_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    const int error = pthread_key_create(&made, [](void*) { attempt(end_thread); });
    require(error == 0, "cannot watch for the end of a thread: {}", std::generic_category().message(error));
    return made;
  }();
  pthread_setspecific(key, &key);
}

}  // namespace heddle::tasks

namespace heddle {

using detail::Library;

Task::Task(const Task& other) noexcept : task_(other.task_) { Library::unwrap(*this).retain(); }

Task::~Task() { Library::unwrap(*this).release(); }

void Task::wait() const {
  tasks::await(Library::unwrap(*this));
  tasks::throw_failure_of(Library::unwrap(*this));
}

bool Task::is_done() const { return runtime::is_done(Library::unwrap(*this).state()); }

MemoryNode Task::node() const {
  wait();
  return Library::get().worker_of(Library::unwrap(*this).ran_on()).node();
}

void v1::wait_all() {
  tasks::require_may_wait();
  while (const tasks::TaskRef newest = Library::get().runtime.newest(*Library::get().queue))
    tasks::await_or_refuse(*newest, true);
  tasks::throw_any_failure();
}

}  // namespace heddle
