// Where Heddle's files are. They are found from this program's own path, so the whole tree may be moved.
#pragma once

#include <filesystem>

namespace heddle::cli {

std::filesystem::path library_folder();

// libheddle.so, which the ICD loader opens.
std::filesystem::path icd_library();

// One of the programs and folders that only the command uses. Throws std::runtime_error if it is missing.
std::filesystem::path private_file(const char* name);

}  // namespace heddle::cli
