// heddle run: becomes a program that has Heddle as its only OpenCL platform.
#pragma once

#include <string>
#include <vector>

namespace heddle::cli {

struct RunOptions {
  bool check = false;
  bool stats = false;
  std::vector<std::string> command;
};

// Returns only if the program cannot be started, with a shell's status: 127 if it is not found, and otherwise 126.
int run(const RunOptions& options);

// Likewise, with the environment as it is.
int become(std::vector<std::string> command);

}  // namespace heddle::cli
