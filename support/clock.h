// The clock of every timestamp and estimate.
#pragma once

#include <chrono>

namespace heddle {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

}  // namespace heddle
