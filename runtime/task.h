// One submitted piece of work, as those who wait for it or watch it see it.
#pragma once

#include <atomic>
#include <boost/intrusive/list_hook.hpp>
#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/links.h"
#include "runtime/work.h"
#include "runtime/workers.h"
#include "support/clock.h"
#include "support/ref.h"
#include "support/small_vector.h"

namespace heddle::runtime {

class Runtime;
class Sequence;
struct RecordedStep;

// States only rise. In an ordered sequence a task is reported as running or later only once all before it are done,
// whenever it really ran.
enum class State : std::uint32_t {
  queued,     // Held by an explicit dependency, its own or an earlier task's.
  submitted,  // Needs nothing more from the program. A gate starts here.
  running,
  complete,
  failed,
};

constexpr bool is_done(State state) { return state >= State::complete; }

struct Failure {
  enum class Cause {
    cancelled,      // A gate that was failed.
    dependency,     // It waited for a task that failed, or was queued behind one.
    out_of_memory,  // On the host.
    execution,      // Code generation or a device failed.
  };
  Cause cause;
  std::string message;
  std::exception_ptr exception;           // If the program's own code threw it.
  std::shared_ptr<const Failure> source;  // For a dependency: the failure that it goes back to.

  const Failure& origin() const { return source ? *source : *this; }

  // For linked tasks, and guarded by the runtime's lock.
  mutable std::uint64_t report = 0;  // The number of the report that gave it to the program, or 0.
  mutable bool is_listed = false;
  mutable std::list<std::shared_ptr<const Failure>>::iterator place_in_list;
};

// Work throws this while it handles an exception from the program's code, which its Failure then keeps.
struct ProgramException : std::runtime_error, std::nested_exception {
  using std::runtime_error::runtime_error;
};

// Recorded only in a timed sequence. They never decrease in this order.
struct Times {
  Clock::time_point queued, submitted, started, ended;
};

class Task : public RefCounted, public Recycled {
 public:
  // Is given the state that was asked for, or `failed`.
  using Callback = std::function<void(State)>;

  State state() const { return state_.load(std::memory_order_acquire); }

  // Blocks until the task is done, running work meanwhile. Returns `complete` or `failed`.
  State wait();

  // Calls `callback` once, when the task has reached `state` (submitted, running or complete) or has failed: at once
  // if it has already, and otherwise on the runtime's callback thread or, for a gate, on the thread that settles it.
  // No lock is held. The task lives until then, even if the caller drops it.
  void notify(State state, Callback callback);

  // These three may be called once the task is done.
  const Failure& failure() const { return *failure_; }  // Only if it failed.
  const Times& times() const { return times_; }
  NodeId node() const { return node_; }  // Where it ran.

  // For the worker that has been given the task, until it reports its end.
  Work& work() const { return *work_; }
  const WorkerSet& workers() const;
  CoreRange cores() const { return cores_; }
  std::int64_t priority() const { return priority_; }

  // Whether it will touch its data no more. That may be well before it is reported done. Needs the runtime's lock.
  bool has_ended() const { return stage_ == Stage::ended; }

 protected:
  Task(Runtime& runtime, State state);
  ~Task() override;

  Runtime& runtime_;

 private:
  friend class Runtime;
  friend class Sequence;
  friend class Graph;
  friend class Dispatcher;
  friend class Interest;

  enum class Stage : std::uint8_t { held, admitted, started, ended };
  // How it stands to the accelerator's queue that holds all that it still waits for: see Graph::note_queued.
  enum class Following : std::uint8_t { possible, offered, ruled_out };
  struct Watcher {
    State state;
    Callback callback;
  };

  bool is_held() const { return unmet_waits_ != 0 && (!failure_ || is_linked_); }
  bool is_doomed() const { return failure_ && !runs_after_failure_; }

  // All below is guarded by the runtime's lock, but for reads of state_ and of what is fixed on submission. work_
  // and node_ belong to whoever is placing or running the task.
  std::atomic<State> state_;
  Stage stage_ = Stage::held;
  bool ordered_ = false;
  bool timed_ = false;
  bool is_fence_ = false;
  bool may_block_ = false;
  bool runs_in_tiles_ = false;
  bool follows_all_ = false;
  bool has_sleepers_ = false;
  bool is_linked_ = false;
  bool is_inferred_ = true;
  bool runs_after_failure_ = false;
  bool is_queued_ = false;  // On the accelerator node_.
  Following following_ = Following::possible;
  CoreRange cores_;  // Its sequence's.
  NodeId node_;
  NodeId followed_node_;
  std::int64_t priority_ = 0;
  Task* whole_ = nullptr;                        // If it is a piece of another task. The graph knows only that one.
  std::atomic<std::uint32_t> chain_behind_ = 0;  // As Graph::measure_chain last found it.
  std::uint32_t unmet_waits_ = 0;
  std::uint32_t unmet_conflicts_ = 0;
  std::uint32_t queued_conflicts_ = 0;      // Those of the unmet that are queued on followed_node_.
  std::uint64_t number_ = 0;                // Its place in its sequence.
  Sequence* sequence_ = nullptr;            // May dangle once the task is done.
  std::uint64_t reports_seen_ = 0;          // If linked: how many reports came before it.
  const RecordedStep* recorded_ = nullptr;  // If that gives its order. Its work keeps it alive.
  boost::intrusive::list_member_hook<> in_sequence_;
  WorkPtr work_;
  SmallVector<Task*, 2> conflicting_;                    // Wait for it to end.
  std::vector<Ref<Task>, Recycler<Ref<Task>>> waiting_;  // Wait for it to be done.
  std::vector<Watcher> watchers_;
  std::vector<Ref<Exclusion>> exclusions_;
  std::shared_ptr<const Failure> failure_;
  Times times_;
  std::shared_ptr<Traced> traced_;
};

// The tasks that a thread may run while it waits for one: those that it would have to wait for anyway.
class Interest {
 public:
  // `with_earlier` adds the earlier tasks of its sequence even if that is unordered.
  Interest(const Task& awaited, bool with_earlier)
      : awaited_(awaited), with_earlier_(with_earlier || awaited.ordered_) {}

  CoreRange cores() const { return awaited_.cores_; }
  bool is_met() const { return is_done(awaited_.state()); }
  bool covers(const Task& task) const {
    if (task.may_block_ || task.sequence_ != awaited_.sequence_) return false;
    return with_earlier_ ? task.number_ <= awaited_.number_ : task.number_ == awaited_.number_;
  }

 private:
  const Task& awaited_;
  bool with_earlier_;
};

// A task that the program itself completes. Only the first call of open or cancel counts, and it returns true.
class Gate final : public Task {
 public:
  explicit Gate(Runtime& runtime) : Task(runtime, State::submitted) {}

  bool open();
  bool cancel(std::string cause = "cancelled by the program");  // Fails the gate, and so whatever waits for it.
};

}  // namespace heddle::runtime
