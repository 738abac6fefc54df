// What the front ends ask of the runtime: to submit tasks, and to wait for them.
#pragma once

#include "runtime/graph/recording.h"
#include "runtime/pipeline.h"

namespace heddle::runtime {

// Every function may be called from any thread and from callbacks. Any of them may run tasks and release hooks on the
// calling thread, so hold no lock that those need. When it is destroyed, every task must be done, and every handle that
// was used must be gone.
class Runtime {
 public:
  using WaitHook = void (*)(Task& task, bool with_earlier);

  // Adding runs no task and destroys no work, so a submitter can add under a lock of its own, and start once it has
  // let go of that.
  class Batch {
   public:
    struct Entry {
      Task& task;
      Order order;
    };

    explicit Batch(Runtime& runtime) : runtime_(runtime) {}

    // No other task comes between them. Throws what preparing their work throws, and then none is added.
    void add(Queue& queue, std::span<Entry> entries);
    void add(Queue& queue, Entry entry) { add(queue, std::span(&entry, 1)); }
    // Must be called. With `may_wait` it may run tasks, and holds up a caller who is far ahead.
    void start(bool may_wait);

   private:
    Runtime& runtime_;
    Graph::Actions actions_;
    Ref<Task> to_await_;
    Queue* too_long_ = nullptr;  // The caller keeps it alive.
  };

  struct Replay {
    Ref<Task> first;
    Ref<Task> last;
  };

  explicit Runtime(Setup setup) : pipeline_(std::move(setup)) {}

  // A batch of one.
  Ref<Task> submit(Queue& queue, WorkPtr work, Waits waits = {}, Order::Kind kind = Order::Kind::work);
  // Submits each step, in order even if the queue is unordered. With `ends_in_marker` an empty task comes last.
  Replay replay(Queue& queue, const Recording& recording, Waits waits, bool ends_in_marker);

  // Blocks until the task is done, running work meanwhile: see Interest. Returns `complete` or `failed`.
  State wait(Task& task, bool with_earlier = false);
  // The same for every task submitted so far. Throws if a fork has left them undone.
  void finish(Queue& queue);
  void flush();                                          // Gives the devices whatever is being held back for them.
  Ref<Task> newest(Queue& queue);                        // Its last task that is not done, if any. Throws likewise.
  void set_options(Queue& queue, QueueOptions options);  // Finishes it first.
  // From now on, any thread that has to wait for a task calls `hook` first. The wait throws what that throws.
  void before_each_wait(WaitHook hook) { wait_hook_ = hook; }

  // Calls `callback` once, when the task has reached `state` (submitted, running or complete) or has failed: at once if
  // it has already, and otherwise on the runtime's callback thread or, for a user event, on the thread that completes
  // it. No lock is held. The task lives until then.
  void notify(Task& task, State state, Task::Callback callback);
  // With a failure, it fails whatever waits for it. Only the first call counts, and that returns true.
  bool complete(Task& user_event, FailurePtr failure = nullptr);

  Pipeline& pipeline() { return pipeline_; }
  Pipeline::LockedGraph graph() { return pipeline_.graph(); }
  Processor& processor();

 private:
  void hold_back(Queue& queue, Task& awaited);
  void await_callbacks();

  Pipeline pipeline_;
  std::atomic<WaitHook> wait_hook_ = nullptr;
};

}  // namespace heddle::runtime
