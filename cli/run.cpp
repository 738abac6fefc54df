#include "cli/run.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "cli/cluster.h"
#include "cli/installation.h"
#include "support/log.h"

namespace heddle::cli {

int become(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(command.front().c_str(), arguments.data());
  const int error = errno;
  print_message(fmt::format("cannot run '{}': {}", command.front(), std::strerror(error)));
  return error == ENOENT ? 127 : 126;
}

int run(const RunOptions& options) {
  use_only_platform(icd_library());
  if (options.check) setenv("HEDDLE_CHECK", "kernels", 1);
  if (options.stats) setenv("HEDDLE_STATS", "1", 1);
  const std::vector<std::string> placement = mpirun_placement(options.hosts);
  return placement.empty() ? become(options.command) : run_with_workers(placement, options.command);
}

}  // namespace heddle::cli
