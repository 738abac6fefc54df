// The task API's state, and how its calls refuse. The API is part of libheddle-runtime.so, beside the OpenCL platform.
#pragma once

#include <fmt/core.h>

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "heddle/detail/library.h"
#include "platform/platform.h"
#include "runtime/runtime.h"
#include "support/threads.h"
#include "tasks/holds.h"
#include "tasks/homes.h"
#include "tasks/order.h"
#include "tasks/roots_in_use.h"
#include "tasks/waiting.h"

namespace heddle::tasks {

template <class Exception = Error, class... Values>
[[noreturn]] void refuse(fmt::format_string<const Values&...> cause, const Values&... values) {
  throw Exception(fmt::format(cause, values...));
}

// Formats nothing unless the check fails.
template <class... Values>
void require(bool holds, fmt::format_string<const Values&...> cause, const Values&... values) {
  if (!holds) [[unlikely]]
    refuse<Error, Values...>(cause, values...);
}

// False in a task, and while a task's values are destroyed.
bool may_wait();

class NoWaiting {
 public:
  NoWaiting();
  NoWaiting(const NoWaiting&) = delete;
  NoWaiting& operator=(const NoWaiting&) = delete;
  ~NoWaiting();

 private:
  bool was_forbidden_;
};

class Expansion;

// A worker's call of the program's code for a task.
class RunningTask {
 public:
  RunningTask(const Worker& worker, runtime::Task& task, Expansion* expansion = nullptr)
      : worker(worker), task(task), expansion(expansion) {}

  static RunningTask* current();  // The one that this thread is in, or null.

  // What the function throws becomes a runtime::ProgramException.
  void call(const detail::Function& function, CudaStream stream, const detail::Slot* slots);
  // From within that: throws Error, and has the task fail even if that is caught.
  [[noreturn]] void fail(const char* cause);

  const Worker& worker;
  runtime::Task& task;
  Expansion* const expansion;  // If the code is a split function.

 private:
  const char* failure_ = nullptr;
};

}  // namespace heddle::tasks

// Never destroyed, since programs use it from their exit handlers.
struct heddle::detail::Library {
  static Library& get();

  static Task wrap(tasks::TaskRef task) { return Task(task.detach()); }
  static runtime::Task& unwrap(const Task& task) { return *static_cast<runtime::Task*>(task.task_); }
  const Worker& worker_of(runtime::NodeId node) const {  // The first core, for the host.
    return workers[node == runtime::host_node ? 0 : cores + node.index() - 1];
  }

  // The program is being given this failure, or all that it has not been given, which are returned oldest first. These
  // need the lock.
  void note_reported(const runtime::Failure& failure);
  std::vector<runtime::FailurePtr> report_all();

  const platform::Device device;  // All the workers as one.
  const std::uint32_t cores;
  const std::uint32_t nodes;
  const runtime::NodeSet gpus;
  runtime::Runtime& runtime;
  const Ref<runtime::Queue> queue;  // For all tasks but those that join a queue of OpenCL's.
  std::vector<Worker> workers;
  std::atomic<std::size_t> driven_workers = 0;

  // Guards the rest, and what changes in roots and attachments. It comes before the runtime's lock. A failure is
  // reported under both.
  alignas(128) SpinLock lock;
  tasks::RootsInUse roots_in_use;
  tasks::Homes homes;
  tasks::Holds holds;
  tasks::Waiters waiters;
  std::uint64_t reports = 0;  // Rises whenever the program is told of a failure.

 private:
  Library();
};
