// All loaders read one thing alike: a folder of vendors files, named by OCL_ICD_VENDORS with a slash at its end.
//
//                           A folder with no slash   A library in OCL_ICD_VENDORS   OCL_ICD_FILENAMES
//   ocl-icd up to 2.3.4     read                     read                           ignored
//   ocl-icd 2.3.5           read                     read                           added, even if it is listed already
//   Khronos's               read                     ignored                        added
//   NVIDIA's                ignored                  ignored                        added
#include "cli/loader.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <optional>
#include <stdexcept>

#include "cli/installation.h"
#include "support/log.h"
#include "support/private_files.h"

namespace heddle::cli {

namespace fs = std::filesystem;

namespace {

constexpr const char* vendors_file = "heddle.icd";

bool lists(const fs::path& folder, const fs::path& library) {
  std::string listed;
  std::getline(std::ifstream(folder / vendors_file), listed);
  std::error_code ignored;
  return listed == library.string() || fs::equivalent(listed, library, ignored);
}

// The folder must outlast this process, which becomes the program. So there is one for each user and library, and it
// stays. The file is written afresh, which keeps it from the system's sweeps of old files.
std::optional<fs::path> temporary_vendors_folder(const fs::path& library) try {
  const fs::path folder = fs::absolute(fs::temp_directory_path()) /
                          fmt::format("heddle-vendors-{}-{:016x}", geteuid(), fs::hash_value(library));
  if (!make_private_folder(folder) || fs::is_symlink(folder)) return std::nullopt;
  const fs::path draft = folder / fmt::format("draft-{}", getpid());
  if (std::ofstream(draft) << library.string() << std::endl)  // NOLINT(performance-avoid-endl): a failure must show.
    fs::rename(draft, folder / vendors_file);
  fs::remove(draft);
  return lists(folder, library) ? std::optional(folder) : std::nullopt;
} catch (const fs::filesystem_error&) {
  return std::nullopt;
}

}  // namespace

void use_only_platform(const fs::path& library) {
  if (library.is_absolute() && !fs::exists(library))
    throw std::runtime_error(fmt::format("{} is missing", library.string()));
  // A vendors file holds an absolute path, so the one that was installed serves only until the tree is moved.
  const fs::path installed = library_folder() / "heddle" / "vendors";
  if (const auto folder = lists(installed, library) ? installed : temporary_vendors_folder(library)) {
    setenv("OCL_ICD_VENDORS", (*folder / "").c_str(), 1);
    unsetenv("OCL_ICD_FILENAMES");
    return;
  }
  print_message("no vendors file can be written (TMPDIR says where), so some loaders will list the platform twice");
  setenv("OCL_ICD_VENDORS", library.c_str(), 1);
  setenv("OCL_ICD_FILENAMES", library.c_str(), 1);
}

}  // namespace heddle::cli
