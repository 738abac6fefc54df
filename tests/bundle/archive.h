// The zip archive at the end of the running program. A file's extension says which step it is for.
#pragma once

#include "tests/bundle/common.h"

namespace heddle::bundle {

void unpack_into(const fs::path& folder);

// In the order of their names.
std::vector<fs::path> files_in(const fs::path& folder, const std::string& extension);

}  // namespace heddle::bundle
