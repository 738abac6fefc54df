// Generates a launch's code on a spare core, so that the program can go on to build and enqueue its other kernels.
#pragma once

#include "machine/launch.h"
#include "runtime/task.h"

namespace heddle::machine {

// Gives a task that the launch must wait for, and marks the launch so. The task never fails: if there can be no code,
// the launch does. Null if the code is at hand, if the CPU is not among the workers, or if no core is spare.
Ref<runtime::Task> generate_code_ahead(Launch& launch, const runtime::WorkerSet& workers);

}  // namespace heddle::machine
