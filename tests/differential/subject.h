// The code under test: runs a case on Heddle, in the case's mode.
#pragma once

#include <filesystem>

#include "tests/differential/buffers.h"
#include "tests/differential/verdict.h"

namespace heddle::differential {

// It runs in a child, since the settings are a process's. This process must not have read them.
Verdict run_subject(const Case& test, const Buffers& initial, const Buffers& expected,
                    const std::filesystem::path& folder);

}  // namespace heddle::differential
