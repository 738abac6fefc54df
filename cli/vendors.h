// The OpenCL platforms that the system has, found as the ICD loaders find them, but with the reason for each failure.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace heddle::cli {

struct Vendor {
  std::filesystem::path file;  // Empty if a variable names the library.
  std::string library;
  std::string platform;  // Its name; or else,
  std::string error;
  std::filesystem::path libstdcxx;  // The one that it loads when left to itself, if any.

  bool is_heddle() const { return std::filesystem::path(library).filename().string().starts_with("libheddle.so"); }
  // For one that has an error.
  std::string complaint() const { return (file.empty() ? library : file.string()) + " gives no platform: " + error; }
};

std::filesystem::path vendors_folder();

// Those of the vendors folder and of OCL_ICD_FILENAMES. Each library is opened in a process of its own.
std::vector<Vendor> installed_vendors();
Vendor probe_vendor(std::string library);

}  // namespace heddle::cli
