// The rules that take a task from submitted to done. No threads, locks or devices: the runtime calls it under its
// lock, and then carries out the effects.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <vector>

#include "runtime/conflict_tracker.h"
#include "runtime/sequence.h"
#include "runtime/task.h"
#include "runtime/verdict.h"
#include "support/small_vector.h"

namespace heddle::runtime {

class Recording;

using FailurePtr = std::shared_ptr<const Failure>;

// A task is held until its explicit waits are met. Only then is it admitted, and ordered after the admitted tasks of
// any sequence that it conflicts with. So admitted tasks never depend on the program, and no inferred edge can close a
// cycle. A task that has ended frees those that conflict with it at once, but is done only in its sequence's order.
class Graph {
 public:
  struct Notice {
    Ref<Task> task;
    Task::Callback callback;
    State state;
  };

  struct Effects {
    SmallVector<Task*, 4> ready;      // To be run, and then passed to `end`.
    SmallVector<Task*, 2> followers;  // Likewise if they are run on their followed node, or else passed to `hand_back`.
    Verdicts verdicts;                // Not the graph's own: what the dispatcher made of those two.
    std::vector<Notice> notices;      // To be called in this order.
    SmallVector<Ref<Task>, 1> awaited;  // Done, with threads asleep on them.
    std::vector<WorkPtr> never_run;     // To be destroyed without the lock, since that may call release hooks.
  };

  struct Chain {
    SmallVector<Task*, 16> followers;  // As for Work::take_on. They stay as they are until the head has ended.
    bool may_grow = false;             // By tasks that have yet to be submitted.
  };

  enum class Role { work, marker, barrier };

  static Ref<Task> make_task(Runtime& runtime, WorkPtr work);
  // A task to run in place of a part of `whole`. Workers treat it like any other, but it never enters the graph.
  static Ref<Task> make_piece(Task& whole, WorkPtr work);

  void add(Sequence& sequence, Task& task, Role role, Sequence::Waits waits, Effects& effects);
  void add(Sequence& sequence, Task& task, const Links& links, Effects& effects);
  // A task for each step, and perhaps one more. In recording.cpp.
  void add(Sequence& sequence, std::span<const Ref<Task>> tasks, const Recording& recording, Sequence::Waits waits,
           Effects& effects);
  static void start(Task& task, Effects& effects);
  void end(Task& task, const FailurePtr& failure, Effects& effects);
  void settle(Gate& gate, FailurePtr failure, Effects& effects);

  // The task is on its accelerator's queue, which runs and ends tasks in order. A task that waits only for tasks on one
  // such queue is offered, once, as a follower: it can join them there with no trip through the host.
  static void note_queued(Task& task, Effects& effects);
  void hand_back(Task& follower, Effects& effects);

  // For placing it: how many computations wait for it, each for the one before.
  static void measure_chain(Task& task);

  // Keeps the callback and returns true, unless the task has already reached the state.
  static bool watch(Task& task, State state, Task::Callback& callback);

  // A task that the submitter should wait for, if the sequence is too long and will shrink with no help from it.
  static Task* brake(Sequence& sequence);

  // The program has been given this failure of a linked task, which the caller keeps alive.
  void note_reported(const Failure& failure);
  // The same for all that it has not been given, which are returned oldest first.
  std::list<FailurePtr> report_all();
  // Counts through the tasks that cannot be done before `task` is, and gives null after the last. If more are submitted
  // between calls, some may come twice.
  static Task* dependant(Task& task, std::size_t index);

  static Chain chain_behind(Task& head);

  bool is_idle() const { return admitted_ == 0; }

 private:
  static void enter(Sequence& sequence, Task& task);
  static void follow(Task& task, Task& earlier);
  static void make_ready(Task& task, Effects& effects);
  static void wait_for(Task& task, Task& earlier);
  static void count_queued(Task& later, const Task& queued);
  static void offer_to_follow(Task& task, Effects& effects);
  static void set_failure(Task& task, const FailurePtr& failure);
  static void fail(Task& task, const FailurePtr& failure);
  static void report(Task& task, State state, Effects& effects);

  static void line_up(Task& task);  // In chains.cpp.

  // In graph_links.cpp.
  static bool passes_failure(const Task& earlier, const Task& later);
  static bool take_exclusions(Task& task);
  static void pass_on_exclusions(Task& task, Effects& effects);
  void list_failure(const FailurePtr& failure);

  void append(Sequence& sequence, Task& task, Role role, bool follows_all, Effects& effects);
  void advance(Task& task, Effects& effects);
  void advance_ordered(Sequence& sequence, Effects& effects);
  void admit(Task& task, Effects& effects);
  void infer_order(Task& task);
  void mark_ended(Task& task, Effects& effects);
  void retire(Task& task, Effects& effects);
  void conclude(Task& task, Effects& effects);
  void run_agenda(Effects& effects);

  ConflictTracker<Task> conflicts_;
  ConflictTracker<Task> signalling_;  // See Work::signals. All are entered as readers, so that they can run at once.
  std::vector<Ref<Task>> agenda_;  // Tasks that may be able to advance. A list, since chains are too long to recurse.
  std::size_t admitted_ = 0;       // And not ended.
  std::list<FailurePtr> unreported_;
  std::uint64_t reports_ = 0;
};

}  // namespace heddle::runtime
