// Which steps a run takes, in which order, and for how long.
#pragma once

#include "tests/bundle/step_run.h"

namespace heddle::bundle {

// Those of the steps, and of their group `race`.
Words step_names();

// A step that fails does not stop the rest: time on a GPU host is scarce. Throws, before the first step, if the
// options choose a workload that no chosen step has.
void take_steps(const Bundle& bundle, Report& report);

}  // namespace heddle::bundle
