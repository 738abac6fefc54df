// The steps that test whether Heddle is right on a GPU.
#pragma once

#include "tests/bundle/step_run.h"

namespace heddle::bundle {

// Gives whether a kernel ran on a GPU, without which no other step is worth its time.
bool smoke_test(StepRun& step);

void conformance(StepRun& step);
void examples(StepRun& step);
void sanitizer(StepRun& step);

}  // namespace heddle::bundle
