// On a machine with accelerators: places ready tasks, brings their data, and drives the devices.
#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/accelerator.h"
#include "runtime/coherence.h"
#include "runtime/scheduler.h"
#include "runtime/serial_thread.h"
#include "runtime/stream.h"
#include "runtime/task.h"

namespace heddle::runtime {

class Dispatcher {
 public:
  Dispatcher(Runtime& runtime, std::vector<std::unique_ptr<Accelerator>> accelerators,
             std::unique_ptr<Scheduler> scheduler);

  // Returns true if the task is to run on the CPU and can start now. Otherwise it has been taken care of.
  bool dispatch(Task& task, NodeSet refused = {});
  void note_end(Task& task);
  void retire_accelerators(Duration patience);

  std::size_t node_count() const { return accelerators_.size() + 1; }
  Accelerator& accelerator(NodeId node) const { return *accelerators_[node.index() - 1]; }
  Coherence& coherence() { return coherence_; }
  std::uint64_t evacuated_bytes(NodeId node);
  bool has_threads() const { return has_threads_; }

 private:
  // An accelerator's worker. Each step that blocks has its own thread, so that launches, their completion and
  // downloads overlap.
  struct Lane {
    std::atomic<std::uint64_t> evacuated_bytes = 0;
    Clock::time_point last_completion;  // The completer's.
    SerialThread completer{"heddle-complete"};
    SerialThread downloader{"heddle-download"};
    SerialThread issuer{"heddle-issue"};
  };

  Choice choose(const Task& task, NodeSet refused);
  NodeId nearest_to_data(const Task& task, NodeSet usable);
  Stream stream(NodeId node) { return {node, accelerator(node), coherence_}; }

  // The steps of a task, in order. One for the host only gathers.
  void stage(Task& task, NodeSet refused);
  bool gather(Task& task, NodeSet refused);
  void issue(Task& task, NodeSet refused);
  void after_queued(NodeId node, std::function<void(const std::exception_ptr&)> next);
  void complete(Task& task, Clock::time_point issued, const std::exception_ptr& error);
  void place_elsewhere(Task& task, NodeSet refused, const char* reason);
  void end(Task& task, const std::exception_ptr& error);

  Runtime& runtime_;
  std::vector<std::unique_ptr<Accelerator>> accelerators_;
  Coherence coherence_;
  std::atomic<bool> has_threads_ = false;
  std::atomic<bool> is_retired_ = false;
  std::mutex mutex_;  // Guards the scheduler, the backlogs and the making of lanes.
  std::unique_ptr<Scheduler> scheduler_;
  std::vector<Duration> backlogs_;            // By node.
  std::vector<std::unique_ptr<Lane>> lanes_;  // By node; made when a task is first placed there.
};

}  // namespace heddle::runtime
