// Which hosts a run is to use.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace heddle::cli {

struct HostOptions {
  std::optional<std::string> list;  // "a,b,c".
  std::optional<std::string> file;
};

// The options that have mpirun start its first rank here and one for each other host: those given, or else those of a
// Slurm allocation. None if there is no other host. Throws std::runtime_error.
std::vector<std::string> mpirun_placement(const HostOptions& options);

}  // namespace heddle::cli
