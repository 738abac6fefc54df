// Takes each task one way, from the graph that has ordered it: group, place, execute, retire.
#pragma once

#include <functional>
#include <mutex>

#include "runtime/execute/dispatcher.h"
#include "runtime/execute/processor.h"
#include "runtime/group/grouping.h"
#include "support/serial_thread.h"

namespace heddle::runtime {

struct Setup {
  std::function<std::unique_ptr<Processor>(CpuListener&)> make_processor;  // Called at the first submission.
  Machine machine;
  std::unique_ptr<Grouper> grouper;    // May be null.
  std::unique_ptr<Executor> executor;  // Plain threads, if null.
};

class Pipeline final : CpuListener, DeviceListener {
 public:
  // The graph, while this holds its lock. That also guards its tasks and queues, and the making of threads.
  class LockedGraph : public std::unique_lock<SpinLock> {
   public:
    LockedGraph(SpinLock& lock, Graph& graph) : unique_lock(lock), graph_(graph) {}
    Graph* operator->() const { return &graph_; }

   private:
    Graph& graph_;
  };

  explicit Pipeline(Setup setup);

  LockedGraph graph() { return {lock_, graph_}; }
  const Grouping& grouping() const { return grouping_; }
  Dispatcher& dispatcher() { return dispatcher_; }
  bool has_watchers() const { return has_watchers_; }        // Some task has been given a callback.
  Processor* processor() const { return processor_.get(); }  // Null until the threads have started.

  // These need the lock. The first throws in a forked child that cannot go on.
  void start_threads(bool needs_callbacks = false);
  SerialThread* callbacks() const { return callbacks_.get(); }
  void post_notices(Graph::Actions& actions);

  // Carries out the rest of the graph's actions, and returns the jobs that the CPU can now start. A submitter
  // `expects_more`.
  [[nodiscard]] CpuJobs advance(Graph::Actions& actions, bool expects_more = false);
  void post(const CpuJobs& jobs);

  std::vector<WorkerStatistics> statistics();  // By node.

  // For pthread_atfork. A child can go on if nothing was in flight and no accelerator has been used.
  void before_fork() { lock_.lock(); }
  void after_fork_in_parent() { lock_.unlock(); }
  void after_fork_in_child();
  bool is_abandoned() const { return is_abandoned_; }
  static constexpr const char* why_abandoned = "the process was forked while Heddle had work in flight or a GPU in use";

 private:
  using Tasks = SmallVector<Task*, 4>;

  void started(Job& job) override;
  CpuJobs executed(Job& job, Duration time, std::exception_ptr error) override;
  void is_on_stream(Job& job, const std::function<void()>& let_it_end) override;
  void carry_out(Outcomes outcomes) override;

  bool expand(Task& task, Graph::Actions& actions, CpuJobs& jobs);
  bool group(Task& task, CpuJobs& jobs);
  bool join_burst(Task& task, std::optional<NodeId> behind, Graph::Actions& actions);
  void place(Tasks& tasks, Graph::Followers& followers, Graph::Actions& actions, CpuJobs& jobs);
  void carry_out(Outcomes outcomes, Graph::Actions& actions, CpuJobs& jobs);
  std::exception_ptr execute_on_cpu(Job& job, CpuJobs& jobs);
  void retire(Task& task, const std::exception_ptr& error, Graph::Actions& actions);

  const std::function<std::unique_ptr<Processor>(CpuListener&)> make_processor_;
  bool is_abandoned_ = false;
  std::atomic<bool> has_watchers_ = false;

  SpinLock lock_;  // Guards the next two.
  Graph graph_;
  std::uint64_t unscheduled_tasks_ = 0;

  Grouping grouping_;
  std::unique_ptr<SerialThread> callbacks_;
  Dispatcher dispatcher_;
  std::unique_ptr<Processor> processor_;
};

}  // namespace heddle::runtime
