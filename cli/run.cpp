#include "cli/run.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "cli/cluster.h"
#include "cli/installation.h"
#include "cli/loader.h"
#include "runtime/trace/outputs.h"
#include "support/log.h"

namespace heddle::cli {
namespace {

// The file is emptied now and held open, so that every process which the program starts adds to it.
void record_in(const char* variable, const std::string& file, const runtime::GrowingFile::Syntax& syntax) try {
  if (file.empty()) return;
  const runtime::GrowingFile held(file);
  held.append(syntax, "");
  held.keep_across_exec();
  setenv(variable, std::filesystem::absolute(file).c_str(), 1);
} catch (const std::system_error& error) {
  throw std::runtime_error(fmt::format("cannot write '{}': {}", file, error.code().message()));
}

}  // namespace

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
  if (!options.trace.empty() && options.trace == options.graph)
    throw std::runtime_error("the trace and the graph need a file each");
  record_in("HEDDLE_TRACE", options.trace, runtime::trace_syntax);
  record_in("HEDDLE_GRAPH", options.graph, runtime::graph_syntax);
  if (options.check) setenv("HEDDLE_CHECK", "kernels", 1);
  if (const char* given = std::getenv("HEDDLE_DEVICE_TYPE"); !options.device_type.empty() || !given || !*given)
    setenv("HEDDLE_DEVICE_TYPE", options.device_type.empty() ? "asked" : options.device_type.c_str(), 1);
  if (options.stats) setenv("HEDDLE_STATS", "1", 1);
  const std::vector<std::string> placement = mpirun_placement(options.hosts);
  return placement.empty() ? become(options.command) : run_with_workers(placement, options.command);
}

}  // namespace heddle::cli
