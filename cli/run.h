// heddle run: becomes a program that has Heddle as its only OpenCL platform.
#pragma once

#include <string>
#include <vector>

#include "cli/hosts.h"

namespace heddle::cli {

struct RunOptions {
  std::string trace;
  std::string graph;
  std::string device_type;
  bool check = false;
  bool stats = false;
  HostOptions hosts;
  std::vector<std::string> command;
};

// With other hosts, see run_with_workers. Otherwise it returns only if the program cannot be started, with a shell's
// status: 127 if it is not found, and otherwise 126.
int run(const RunOptions& options);

// The latter, with the environment as it is.
int become(std::vector<std::string> command);

}  // namespace heddle::cli
