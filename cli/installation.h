// Where Heddle's files are. They are found from this program's own path, so the whole tree may be moved.
#pragma once

#include <filesystem>

namespace heddle::cli {

std::filesystem::path library_folder();

// libheddle.so, which the ICD loader opens.
std::filesystem::path icd_library();

// Makes `library` the only platform of this process and its children. Call it before any OpenCL function.
void use_only_platform(const std::filesystem::path& library);

}  // namespace heddle::cli
