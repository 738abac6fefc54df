// Workers that run their tasks on a thread of the program's.
#pragma once

#include <functional>

#include "cuda/gpus.h"
#include "runtime/graph/task.h"

namespace heddle::tasks {

// From a GPU's issuing thread: calls `function`, or has the thread that drives the GPU call it.
void issue_on(runtime::NodeId node, cuda::SharedStream& gpu, const std::function<void()>& function);

// These do nothing unless this thread drives a worker, and is not in one of its tasks.
bool drives_a_worker();
bool step_driven_worker();  // Returns whether it ran a task.
void drive_until_done(runtime::Task& task);
void give_back_driven_worker();

// For a forked child, whose workers are new. Needs the library's lock.
void forget_driven_workers();

}  // namespace heddle::tasks
