// The yardstick: an offline schedule by HEFT (Topcuoglu, Hariri and Wu, IEEE TPDS 2002).
#pragma once

#include "tests/simulation/description.h"

namespace heddle::simulation {

// It knows the whole job and every cost, fills gaps, and pays nothing for the host's part in a launch. Unlike the
// paper's, a link carries one transfer at a time, and a copy serves every later reader on its node. Tasks stay whole,
// and memory never fills.
Duration heft_makespan(const Machine& machine, const Job& job);

}  // namespace heddle::simulation
