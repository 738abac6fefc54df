// The workers that run tasks, and the memory nodes that they compute in.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <stop_token>
#include <string>

#include "heddle/error.h"

namespace heddle {
inline namespace v1 {
namespace detail {
struct Library;  // Makes the objects that programs only receive.
}

enum class WorkerKind { cpu, cuda };
enum class MemoryKind { host, cuda };

// One memory: the host's, or one GPU's.
class MemoryNode {
 public:
  std::size_t index() const { return index_; }  // The host's is 0.
  MemoryKind kind() const { return kind_; }
  friend bool operator==(MemoryNode, MemoryNode) = default;

 private:
  friend struct detail::Library;
  MemoryNode(unsigned index, MemoryKind kind) : index_(index), kind_(kind) {}

  unsigned index_;
  MemoryKind kind_;
};

// A core or a GPU. It calls one function of the program's at a time, though not always on the same thread: keep its
// state in an array by index(), and not in thread_local variables.
class Worker {
 public:
  std::size_t index() const { return index_; }  // In workers().
  WorkerKind kind() const { return kind_; }
  MemoryNode node() const { return node_; }
  HEDDLE_API std::string name() const;  // "cpu0", "cuda1"
  friend bool operator==(Worker, Worker) = default;

 private:
  friend struct detail::Library;
  Worker(unsigned index, WorkerKind kind, MemoryNode node) : index_(index), kind_(kind), node_(node) {}

  unsigned index_;
  WorkerKind kind_;
  MemoryNode node_;
};

// Asks for 1 to 1,024 cores, or for at most `count` GPUs. HEDDLE_CPUS and HEDDLE_GPUS overrule it. Call it before the
// first handle, task, list of workers or OpenCL call.
HEDDLE_API void set_worker_count(WorkerKind kind, std::size_t count);

// The cores, and then the GPUs. With HEDDLE_DEVICES=cuda, every task that can run on a GPU does.
HEDDLE_API std::span<const Worker> workers();

// The worker that is running the caller. Throws Error outside a task.
HEDDLE_API Worker this_worker();

// Calls `function` once on each worker, on several at once, and waits. On a GPU its context is current.
HEDDLE_API void on_each_worker(const std::function<void(Worker)>& function);

// While this exists, the worker runs tasks only on the thread that made it: in step and run, and while that thread
// waits for tasks or data, or in a blocking OpenCL call. A thread drives one worker at a time. The worker is also given
// back when its thread ends, and in a forked child.
class DrivenWorker {
 public:
  HEDDLE_API explicit DrivenWorker(Worker worker);  // Waits for the function that the worker is in, if any.
  DrivenWorker(const DrivenWorker&) = delete;
  DrivenWorker& operator=(const DrivenWorker&) = delete;
  HEDDLE_API ~DrivenWorker();

  // Runs one task if there is one ready for this worker, and returns whether there was.
  HEDDLE_API bool step();
  // Runs tasks, and sleeps while there are none, until a stop is requested.
  HEDDLE_API void run(const std::stop_token& stop);

 private:
  Worker worker_;
};

}  // namespace v1
}  // namespace heddle
