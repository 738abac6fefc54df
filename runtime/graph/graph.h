// The rules that take a task from submitted to retired. It has no thread, lock or device: the pipeline calls it under
// one lock, and then carries out the actions.
#pragma once

#include <vector>

#include "runtime/graph/conflict_tracker.h"
#include "runtime/graph/queue.h"

namespace heddle::runtime {

using Waits = std::span<Task* const>;

// All that a submitter can say of a task's place in the graph.
struct Order {
  enum class Kind {
    work,
    marker,   // With no waits, it follows all earlier tasks of its queue.
    barrier,  // A marker that all later tasks follow.
  };

  Kind kind = Kind::work;
  // It is blocked until these have retired, or until it has failed.
  Waits waits;
  // It executes after these whatever becomes of it. They may repeat.
  std::span<const Ref<Task>> follows;
  std::span<const Ref<Exclusion>> exclusions;
  AccessMask inferred = AccessMask::all();
  bool follows_signalling = false;  // Inference takes in even the tasks that signal: see Traits.
  std::uint64_t reports_seen = 0;   // See Failure::report.
  bool runs_after_failure = false;  // It fails all the same.
  std::optional<CoreRange> cores;   // In place of its queue's.
  // The cores that it would keep busy on the CPU. Otherwise its traits say, or it has none if it does not compute.
  std::optional<std::uint32_t> width;

  // The task whose expansion submits it. It must follow none but that task's other children.
  Task* parent = nullptr;
  // It has `follows` only for the sake of its data. So where one of those expands, it needs only the children that the
  // ChildIndex finds. They must be in its queue.
  bool follows_only_data = false;

  // The grouping stage fills these in.
  bool may_be_grouped = false;
  Task* lined_up_behind = nullptr;
};

// A task is blocked until its waits are met. Only then is it registered, and ordered after the registered tasks of any
// queue that it conflicts with. So no inferred edge can close a cycle. A task that has executed frees those that follow
// it at once, but retires only in its queue's order.
//
// One rule passes failures on. A task takes on the failure of any task that it waits for, that it is told to follow, or
// that is ahead of it in an ordered queue, unless that failure was reported before it was submitted.
//
// A recursive task expands only when it is ready, so its children need follow nothing outside the family. It has an
// edge from each child, and executes when the last has: waits, queues and exclusions need know nothing of children.
class Graph {
 public:
  struct Notice {
    Ref<Task> task;
    Task::Callback callback;
    State state;
  };

  struct Follower {
    Task* task;
    NodeId behind;
  };

  using Followers = SmallVector<Follower, 1>;

  struct Actions {
    SmallVector<Task*, 4> ready;  // To be run, and then passed to `end`.
    // Likewise if they are run on the stream that has all that they still need, or else passed to `hand_back`.
    Followers followers;
    std::vector<Notice> notices;        // To be called in this order.
    SmallVector<Ref<Task>, 1> awaited;  // Done, with threads asleep on them.
    std::vector<WorkPtr> never_run;     // To be destroyed without the lock, since that may call release hooks.
  };

  void add(Queue& queue, Task& task, const Order& order, Actions& actions);
  static void start(Task& task, Actions& actions);
  void end(Task& task, const FailurePtr& failure, Actions& actions);
  void complete(Task& user_event, FailurePtr failure, Actions& actions);

  // The ready task's run will submit its children, and then be passed to `end`. The index may come in between.
  static void begin_expansion(Task& task);
  static void index_children(Task& parent, std::unique_ptr<const ChildIndex> index);

  // The task is on its accelerator's stream, which executes tasks in order. A task that needs only tasks on one stream
  // is offered, once, as a follower: it can join them there with no trip through the host.
  static void note_on_stream(Task& task, Actions& actions);
  void hand_back(Task& follower, Actions& actions);
  // It will never be ready. Whoever takes it ends it, after all that it follows.
  static void take_ahead(Task& task);

  // Keeps the callback and returns true, unless the task has already reached the state.
  static bool watch(Task& task, State state, Task::Callback& callback);
  static void note_sleeper(Task& task) { task.has_sleepers_ = true; }
  // For a forked child, in which it would never end.
  static void abandon(Task& task, FailurePtr failure);
  // Returns false, and does nothing, if the queue has tasks.
  static bool set_options(Queue& queue, QueueOptions options);

  // How many computations wait for it, each for the one before.
  static std::uint32_t chain_behind(const Task& task);
  // Counts through the tasks that cannot be done before `task` is, and gives null after the last. If more are submitted
  // between calls, some may come twice.
  static Task* dependant(Task& task, std::size_t index);

  bool is_idle() const { return registered_ == 0; }
  const Load& load() const { return load_; }

 private:
  using Status = Task::Ahead::Status;

  void enter(Queue& queue, Task& task, const Order& order);
  static void order_in_unordered_queue(Task& task, const Order& order);
  static void add_wait(Task& task, Task& earlier, bool is_firm);
  static void add_edge(Task& task, Task& earlier, bool is_named);
  static void follow(Task& task, Task& earlier);
  void infer_edges(Task& task);

  static void adopt(Task& parent, Task& child);
  static bool find_children(const Task& task, const Task& earlier, ChildIndex::Tasks& found);
  static bool follow_children(Task& task, const Task& earlier);
  void end_expansion(Task& task, const FailurePtr& failure, Actions& actions);

  void add_to_load(Task& task);
  void remove_from_load(Task& task);

  static void pass_on(const FailurePtr& failure, Task& later);
  static void fail(Task& task, const FailurePtr& failure, bool is_inherited);
  static bool is_blocked(const Task& task) { return (task.failure_ ? task.unmet_.firm_waits : task.unmet_.waits) != 0; }
  static bool is_doomed(const Task& task) { return task.failure_ && !task.kind_.runs_after_failure; }

  static void note_end_time(Task& task);
  static void count_on_stream(Task& later, const Task& earlier);
  static void offer_as_follower(Task& task, Actions& actions);
  void make_ready(Task& task, Actions& actions);
  [[nodiscard]] bool meet_edge(Task& task, bool was_on_stream, Actions& actions);
  static void report(Task& task, State state, Actions& actions);

  void advance(Task& task, Actions& actions);
  void advance_ordered(Queue& queue, Actions& actions);
  void register_task(Task& task, Actions& actions);
  void mark_executed(Task& task, Actions& actions);
  void retire(Task& task, Actions& actions);
  void run_agenda(Actions& actions);

  ConflictTracker<Task> conflicts_{tracer && tracer->shows_edges()};
  ConflictTracker<Task> signalling_;  // See Traits::signals. All are entered as readers, so that they can run at once.
  std::vector<Ref<Task>> agenda_;  // Tasks that may be able to advance. A list, since chains are too long to recurse.
  std::uint32_t ordered_queues_ = 0;  // That have had a task.
  std::size_t registered_ = 0;        // And not executed.
  Load load_;
};

}  // namespace heddle::runtime
