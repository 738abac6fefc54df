// The process's runtime, wired to its hardware as its settings say.
#pragma once

#include "commands/program.h"
#include "platform/devices.h"
#include "runtime/runtime.h"

namespace heddle::platform {

// Its threads start when there is first work for them. It is never destroyed: programs use it from their exit handlers,
// and may exit with work in flight.
runtime::Runtime& runtime();

// For the unit that the executable was loaded from. Without that, its kernels stay on this host.
Ref<commands::Program> make_program(std::shared_ptr<compiler::Executable> executable,
                                    const compiler::Unit* unit = nullptr);

// What has been learned of the times of one kind of work. With several nodes, all who give the same key share it, and
// it is kept between runs. So the key names what the work does, and is the same in each run.
std::shared_ptr<runtime::Timings> timings(std::string_view key);

// On the host, in a queue of its own, so that it follows only the tasks that it conflicts with.
Ref<runtime::Task> submit_alone(runtime::WorkPtr work);

// For a new handle whose host copy is reached only by tasks and through `map`: other hosts may keep its bytes when this
// one is full. Waits until there is space for those that it starts with.
void let_other_hosts_keep(runtime::Handle& handle);

// For a new handle: GPUs transfer its host copy with no staging, while the result lives. That may be null.
std::shared_ptr<const void> pin_for_gpus(runtime::Handle& handle);

// The policy in force, and a complaint if HEDDLE_SCHEDULER names none.
const runtime::Policy& policy();
std::optional<std::string> complaint_about_policy();

}  // namespace heddle::platform
