// Makes a failing kernel small.
#pragma once

#include <functional>

#include "tests/differential/tree.h"

namespace heddle::differential {

// Takes each step to less source, fewer launches or a plainer range after which `still_fails`, until there is none or
// it has been asked `most_trials` times.
Specimen shrink(Specimen specimen, const std::function<bool(const Case&)>& still_fails, unsigned most_trials);

}  // namespace heddle::differential
