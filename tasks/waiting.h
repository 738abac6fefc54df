// Waiting for tasks, and what becomes of a wait that could never end because it is behind an acquisition.
#pragma once

#include <thread>
#include <unordered_map>

#include "runtime/graph/task.h"

namespace heddle::tasks {

// The threads that are waiting while any data is acquired, by the task that each waits for and keeps alive.
using Waiters = std::unordered_multimap<runtime::Task*, std::thread::id>;

// Waits for the task. Refuses a wait that could never end.
void await(runtime::Task& task);
// The same for a caller that cannot be refused, such as a destructor. It fails the tasks that are in its way instead,
// with a message that names `caller`.
void await_anyway(runtime::Task& task, const char* caller);

// A Runtime::WaitHook, which does the same for OpenCL's waits.
void await_for_others(runtime::Task& task, bool with_earlier);

// The end of this thread will give up its acquisitions and its driven worker, if it has any.
void watch_for_end_of_thread();

}  // namespace heddle::tasks
