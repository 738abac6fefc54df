// What these tests share, beyond the conformance suite's harness.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "conformance/harness/harness.h"

namespace heddle::robustness {

using namespace conformance;

// A context and a queue outside any test's fixture, as in a child process.
class Session : public Fixture {
  void TestBody() override {}
};

// Runs `program` in a fresh process, which has made no OpenCL call, and expects that to end as `how` says.
#define EXPECT_IN_A_NEW_PROCESS(program, how)     \
  GTEST_FLAG_SET(death_test_style, "threadsafe"); \
  EXPECT_EXIT((program(), std::exit(testing::Test::HasFailure() ? 1 : 0)), how, "")

inline const testing::ExitedWithCode succeeds(0);

inline std::string contents(const std::filesystem::path& file) {
  return (std::ostringstream() << std::ifstream(file).rdbuf()).str();
}

}  // namespace heddle::robustness
