// Tells the ICD loader which platform to offer.
#pragma once

#include <filesystem>

namespace heddle::cli {

// Makes `library` the only platform of this process and its children, whichever loader they have. Call it before any
// OpenCL function.
void use_only_platform(const std::filesystem::path& library);

}  // namespace heddle::cli
