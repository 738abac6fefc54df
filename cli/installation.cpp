#include "cli/installation.h"

#include <stdexcept>

namespace heddle::cli {

namespace fs = std::filesystem;

fs::path library_folder() {
  const fs::path bin = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path installed = (bin / HEDDLE_LIB_FROM_BIN).lexically_normal();
  return fs::exists(installed) ? installed : bin.parent_path() / "lib";  // The build tree's.
}

fs::path icd_library() { return library_folder() / "libheddle.so.0"; }

fs::path private_file(const char* name) {
  fs::path file = library_folder() / "heddle" / name;
  if (!fs::exists(file)) throw std::runtime_error(file.string() + " is missing: it was not built, or not installed");
  return file;
}

}  // namespace heddle::cli
