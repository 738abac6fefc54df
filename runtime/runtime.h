// Joins the graph of tasks to the workers. Programs reach it through Sequence, Task and Gate.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/graph.h"
#include "runtime/offload.h"
#include "runtime/processor.h"
#include "support/serial_thread.h"
#include "support/threads.h"

namespace heddle::runtime {

class Dispatcher;

class Runtime {
 public:
  using MakeProcessor = std::function<std::unique_ptr<Processor>(Runtime&)>;

  // The processor is made at the first submission.
  explicit Runtime(MakeProcessor make_processor, Offload offload = {});
  // Every task must be done, and every handle that was used must be gone.
  ~Runtime();

  std::vector<WorkerStatistics> statistics();  // By node.

  // For the process's exit, since a driver shuts down while exit handlers may still submit work. From now on all runs
  // on the CPU, and what only accelerators hold of allocated handles is brought home. Wrapped memory is left alone, as
  // it may be gone. Waits for that no longer than `patience`.
  void retire_accelerators(Duration patience);

  // For pthread_atfork. A child can go on if nothing was in flight and no accelerator has been used. Otherwise its
  // submissions throw, and its waits fail rather than hang.
  void before_fork() { lock_.lock(); }
  void after_fork_in_parent() { lock_.unlock(); }
  void after_fork_in_child();

  // For workers. `end` destroys the task's work, and returns the tasks that the CPU can now start.
  CpuTask gather(const CpuTask& job);  // Before `start`: the job, with any later work that it has taken on.
  void start(Task& task);
  [[nodiscard]] CpuTasks end(Task& task, const std::exception_ptr& error);
  void post(const CpuTasks& tasks);

  // For the dispatcher.
  void carry_out(Verdicts verdicts);
  void note_queued(Task& task);

 private:
  friend class Sequence;
  friend class Task;
  friend class Gate;
  friend class Batch;
  friend class LinkedTasks;
  using Lock = std::unique_lock<SpinLock>;

  Ref<Task> submit(Sequence& sequence, WorkPtr work, Graph::Role role, Sequence::Waits waits);
  void hold_back(Sequence& sequence, Task& brake);
  void finish(Sequence& sequence);
  FailurePtr take_failure(Sequence& sequence, const Failure* only);
  void go_on_after(Sequence& sequence, const Failure& failure);
  void set_options(Sequence& sequence, SequenceOptions options);
  State wait(Task& task, bool with_earlier);
  void notify(Task& task, State state, Task::Callback callback);
  bool settle(Gate& gate, FailurePtr failure);

  void start_threads();
  void record_end(Task& task, const std::exception_ptr& error, Graph::Effects& effects);
  void publish(Graph::Effects& effects, Lock& lock);
  CpuTasks route(Graph::Effects& effects);
  void dispatch(Graph::Effects& effects, CpuTasks& planned);
  void plan(Task& task, CpuTasks& planned, Graph::Effects& effects);
  bool keep_on_host(Task& task);
  void await_callbacks();

  MakeProcessor make_processor_;
  bool is_abandoned_ = false;
  std::atomic<bool> has_watchers_ = false;
  std::atomic<WaitHook> wait_hook_ = nullptr;
  SpinLock lock_;  // Guards the graph with its tasks and sequences, the count, and the making of threads.
  Graph graph_;
  std::uint64_t tasks_run_ = 0;
  std::unique_ptr<SerialThread> callbacks_;
  std::unique_ptr<Dispatcher> dispatcher_;  // Null if there is only the host.
  std::unique_ptr<Processor> processor_;
};

}  // namespace heddle::runtime
