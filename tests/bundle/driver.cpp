#include "tests/bundle/driver.h"

#include <dlfcn.h>

namespace heddle::bundle {
namespace {

fs::path library_in(const fs::path& folder, const std::string& name, bool may_lack_link) {
  std::error_code ignored;
  if (fs::exists(folder / (name + ".1"), ignored)) return folder / (name + ".1");
  if (!may_lack_link) return {};
  for (const auto& file : fs::directory_iterator(folder, ignored))
    if (file.path().filename().string().starts_with(name + ".") && file.is_regular_file(ignored)) return file.path();
  return {};
}

// Heddle opens CUDA by the name that ends in .1, but the OpenCL library may have only its version's name.
fs::path find_library(const fs::path& root, const std::string& name, bool may_lack_link) {
  if (root.empty() && dlopen((name + ".1").c_str(), RTLD_LAZY | RTLD_LOCAL)) return name + ".1";
  // Those of Docker and Kubernetes, Apptainer, WSL and NixOS.
  for (const char* place : {"", "usr/local/nvidia/lib64", "usr/local/nvidia/lib", ".singularity.d/libs",
                            "usr/lib/wsl/lib", "run/opengl-driver/lib"}) {
    const fs::path folder = (root.empty() ? "/" : fs::absolute(root)) / place;
    if (fs::path found = library_in(folder, name, may_lack_link); !found.empty()) return found;
  }
  return {};
}

}  // namespace

Driver find_driver(const fs::path& root) {
  Driver driver{find_library(root, "libcuda.so", false), find_library(root, "libnvidia-opencl.so", true)};
  require(root.empty() || !driver.cuda.empty(), "--driver=" + root.string() + " has no libcuda.so.1");
  return driver;
}

}  // namespace heddle::bundle
