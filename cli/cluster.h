// Runs a program here, for as long as it lasts, with workers on other hosts.
#pragma once

#include <string>
#include <vector>

namespace heddle::cli {

// `placement` is from mpirun_placement. Returns the program's status as a shell would give it. Throws std::exception if
// the workers do not start, or do not last; the program and all that it started have then been killed.
int run_with_workers(const std::vector<std::string>& placement, const std::vector<std::string>& command);

}  // namespace heddle::cli
