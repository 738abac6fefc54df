#include "cli/mpirun.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <set>
#include <sstream>

#include "cli/child_output.h"
#include "support/text.h"

namespace heddle::cli {

namespace fs = std::filesystem;

namespace {

constexpr std::chrono::seconds time_to_give_a_version{30};

// The start of the text, on one line.
std::string gist(const std::string& text) { return fmt::format("{}", fmt::join(words_in(text), " ")).substr(0, 100); }

// The library says "Open MPI v4.1.4, ...". Its launcher says "mpirun (Open MPI) 4.1.4", or by other names "(OpenRTE)".
std::optional<int> open_mpi_major_version(const std::string& text) {
  for (const std::string_view before : {"Open MPI v", "(Open MPI) ", "(OpenRTE) "})
    if (const std::size_t found = text.find(before); found != std::string::npos) {
      const std::size_t start = found + before.size();
      return parse_number<int>(text.substr(start, text.find('.', start) - start));
    }
  return std::nullopt;
}

// One that names no MPI at all is a site's wrapper, and is trusted: the workers refuse to start if it is wrong.
bool belongs(const ChildOutput& version, int major_version) {
  if (!version.failure.empty()) return false;
  if (const std::optional<int> own = open_mpi_major_version(version.text)) return *own == major_version;
  return std::ranges::none_of(std::array{"MPI", "HYDRA", "MVAPICH", "slurm", "mpiexec"},
                              [&](const char* name) { return version.text.find(name) != std::string::npos; });
}

// Debian gives each MPI's launcher a name of its own, and makes `mpirun` a link to one of them.
std::vector<fs::path> launchers_in(const std::string& folders, std::initializer_list<const char*> names) {
  std::vector<fs::path> found;
  std::istringstream list(folders);
  for (std::string folder; std::getline(list, folder, ':');)
    for (const char* name : names)
      if (const fs::path file = fs::path(folder.empty() ? "." : folder) / name;
          access(file.c_str(), X_OK) == 0 && !fs::is_directory(file))
        found.push_back(file);
  return found;
}

}  // namespace

std::string find_mpirun(const fs::path& worker) {
  const ChildOutput library = output_of({worker, "--mpi-version"}, time_to_give_a_version);
  if (!library.failure.empty())
    throw std::runtime_error(fmt::format("other hosts need Open MPI, but {} {}: {}", worker.string(), library.failure,
                                         fmt::join(words_in(library.text), " ")));
  const std::optional<int> major_version = open_mpi_major_version(library.text);
  if (!major_version)
    throw std::runtime_error("other hosts need Open MPI, but this Heddle was built with " + gist(library.text));

  const std::string path = std::getenv("PATH") ? std::getenv("PATH") : "";
  const std::vector<fs::path> by_name = launchers_in(path, {"mpirun"});
  std::vector<fs::path> candidates = by_name;
  std::ranges::copy(launchers_in(path + ":" HEDDLE_MPI_FOLDER, {"mpirun.openmpi", "mpirun"}),
                    std::back_inserter(candidates));
  std::set<fs::path> tried;
  std::string others;
  for (const fs::path& candidate : candidates) {
    if (!tried.insert(candidate).second) continue;
    const ChildOutput version = output_of({candidate, "--version"}, time_to_give_a_version);
    // Given a path, mpirun takes its own folder to hold Open MPI on the other hosts too.
    if (belongs(version, *major_version))
      return !by_name.empty() && candidate == by_name.front() ? "mpirun" : candidate;
    others += fmt::format("\n  {} {}: {}", candidate.string(), version.failure.empty() ? "says" : version.failure,
                          gist(version.text));
  }
  throw std::runtime_error(
      fmt::format("the workers use Open MPI {}, and its mpirun is not on the PATH{}", *major_version, others));
}

}  // namespace heddle::cli
