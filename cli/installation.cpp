#include "cli/installation.h"

#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>

namespace heddle::cli {

namespace fs = std::filesystem;

fs::path library_folder() {
  const fs::path bin = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path installed = (bin / HEDDLE_LIB_FROM_BIN).lexically_normal();
  return fs::exists(installed) ? installed : bin.parent_path() / "lib";  // The build tree's.
}

fs::path icd_library() { return library_folder() / "libheddle.so"; }

void use_only_platform(const fs::path& library) {
  if (library.is_absolute() && !fs::exists(library))
    throw std::runtime_error(fmt::format("{} is missing", library.string()));
  setenv("OCL_ICD_VENDORS", library.c_str(), 1);    // For ocl-icd. Khronos's loader finds no folder there,
  setenv("OCL_ICD_FILENAMES", library.c_str(), 1);  // and reads this.
}

}  // namespace heddle::cli
