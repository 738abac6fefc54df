// Finds NVIDIA's libraries where containers keep them, which is often where the dynamic linker does not look.
#pragma once

#include "tests/bundle/common.h"

namespace heddle::bundle {

// Each is a path, or a bare name that the dynamic linker finds, or empty if the library is absent.
struct Driver {
  fs::path cuda;
  fs::path opencl;  // It needs no vendors file.
};

// If `root` is not empty, it looks only there and in the containers' folders under it, and throws if CUDA is absent.
Driver find_driver(const fs::path& root);

}  // namespace heddle::bundle
