#include "cli/vendors.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <set>

namespace heddle::cli {

namespace fs = std::filesystem;

fs::path vendors_folder() {
  for (const char* name : {"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"})
    if (const char* value = std::getenv(name); value && *value) return value;
  return "/etc/OpenCL/vendors";
}

// As cl_khr_icd describes.
Vendor load_vendor(std::string library) {
  Vendor vendor{.library = std::move(library)};
  void* loaded = vendor.library.empty() ? nullptr : dlopen(vendor.library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* find = loaded ? dlsym(loaded, "clGetExtensionFunctionAddress") : nullptr;
  if (!find) {
    vendor.error = vendor.library.empty() ? "it names no library" : dlerror();
    return vendor;
  }
  void* list = reinterpret_cast<void* (*)(const char*)>(find)("clIcdGetPlatformIDsKHR");
  cl_platform_id platform = nullptr;
  cl_uint count = 0;
  if (list) reinterpret_cast<decltype(&clIcdGetPlatformIDsKHR)>(list)(1, &platform, &count);
  std::array<char, 1024> name{};
  if (platform)
    (*reinterpret_cast<cl_icd_dispatch**>(platform))
        ->clGetPlatformInfo(platform, CL_PLATFORM_NAME, name.size() - 1, name.data(), nullptr);
  vendor.platform = name.data();
  if (vendor.platform.empty()) vendor.error = "it has no platform";
  return vendor;
}

std::vector<Vendor> installed_vendors() {
  const fs::path folder = vendors_folder();
  std::set<fs::path> files;
  std::error_code error;
  if (folder.extension() == ".icd")
    files.insert(fs::exists(folder, error) ? folder : "/etc/OpenCL/vendors" / folder);
  else if (!fs::is_directory(folder, error) && folder.filename().string().find(".so") != std::string::npos)
    return {load_vendor(folder)};
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error))
    if (entry.path().extension() == ".icd") files.insert(entry.path());

  std::vector<Vendor> vendors;
  for (const fs::path& file : files) {
    std::string library;
    std::getline(std::ifstream(file), library);
    Vendor& vendor = vendors.emplace_back(load_vendor(library));
    vendor.file = file;
    if (!vendor.error.empty() && (library.ends_with('\r') || library.starts_with("\xEF\xBB\xBF")))
      vendor.error = "the loader takes its CR or byte-order mark to be part of the library's name";
  }
  return vendors;
}

}  // namespace heddle::cli
