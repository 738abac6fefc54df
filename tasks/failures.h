// How a task's exception reaches the program.
#pragma once

#include <exception>

#include "runtime/graph/task.h"

namespace heddle::tasks {

// While an exception of the program's is being handled: throws a runtime::ProgramException that carries it.
[[noreturn]] void rethrow_for_runtime();

// Of a task that is done. Null unless it failed.
std::exception_ptr exception_of(const runtime::Task& task);
// Gives the program the failure of a task that is done, if it failed.
void throw_failure_of(const runtime::Task& task);
// Gives the program the first failure that it has not been given, if there is one, and drops the others.
void throw_any_failure();

// Destroys the exceptions whose tasks have been forgotten. That happens under locks, where the program's destructors
// cannot run: an exception may hold a handle. So this needs no lock to be held.
void destroy_forgotten_exceptions();

}  // namespace heddle::tasks
