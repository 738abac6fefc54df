// The task API's state, and how its calls refuse.
#pragma once

#include <fmt/core.h>

#include <atomic>
#include <boost/intrusive/list.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>
#include <vector>

#include "heddle/detail/library.h"
#include "machine/machine.h"
#include "runtime/accelerator.h"
#include "runtime/batch.h"
#include "runtime/threads.h"
#include "tasks/order.h"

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

// The worker whose function this thread is in, or null.
const Worker* running_worker();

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

// Calls the program's code as the worker. What that throws becomes a runtime::ProgramException.
void call_as(const Worker& worker, const detail::Function& function, CudaStream stream, const detail::Slot* slots);

// From a GPU's issuing thread: calls `function`, or has the thread that drives the GPU call it.
void issue_on(runtime::NodeId node, runtime::Accelerator& gpu, const std::function<void()>& function);

// If this thread drives a worker, does so until the task is done.
void drive_until_done(runtime::Task& task);

// Waits for the task. Refuses a wait that could never end.
void await(runtime::Task& task, bool with_earlier = false);
// The same without the checks, for a destructor.
void await_anyway(runtime::Task& task, bool with_earlier = false);
// Of a task that is done. Null unless it failed.
std::exception_ptr exception_of(const runtime::Task& task);
// Gives the program the failure of a task that is done, if it failed.
void throw_failure_of(const runtime::Task& task);

using ListHook = boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
using List = boost::intrusive::list<ListHook, boost::intrusive::constant_time_size<false>>;

}  // namespace heddle::tasks

// Never destroyed, since programs use it from their exit handlers.
struct heddle::detail::Library {
  static Library& get();

  static Task wrap(tasks::TaskRef task) { return Task(task.detach()); }
  static runtime::Task& unwrap(const Task& task) { return *static_cast<runtime::Task*>(task.task_); }
  const Worker& worker_of(runtime::NodeId node) const {  // The first core, for the host.
    return workers[node == runtime::host_node ? 0 : cores + node.index() - 1];
  }

  const machine::Device device;  // All the workers as one.
  const std::uint32_t cores;
  const std::uint32_t nodes;
  const runtime::NodeSet gpus;
  const runtime::LinkedTasks linked;
  std::vector<Worker> workers;
  std::atomic<std::size_t> driven_workers = 0;
  std::atomic<std::size_t> hold_count = 0;

  // Guards these lists, and what changes in roots and attachments. It comes before the runtime's lock. A failure is
  // reported under both.
  alignas(128) runtime::SpinLock lock;
  tasks::List used_roots;  // Since the last wait_all.
  tasks::List holds;

 private:
  Library();
};
