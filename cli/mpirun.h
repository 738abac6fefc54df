// Finds the mpirun that can start Heddle's workers.
#pragma once

#include <filesystem>
#include <string>

namespace heddle::cli {

// The first on the PATH that belongs to the MPI library which `worker` loads, or else the one beside the MPI that
// Heddle was built with. Throws std::runtime_error, which says what was found instead.
std::string find_mpirun(const std::filesystem::path& worker);

}  // namespace heddle::cli
