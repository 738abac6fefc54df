// The contents of a case's buffers.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "tests/differential/case.h"

namespace heddle::differential {

using Buffers = std::array<std::string, buffer_count>;

// Outputs are as random as inputs, so a stray store shows wherever it lands.
Buffers initial_buffers(const Setup& setup);

// Describes where the two differ, if they do. All NaNs are alike.
std::optional<std::string> difference(const Setup& setup, const Buffers& actual, const Buffers& expected);

}  // namespace heddle::differential
