// The OpenCL platforms that the system has, found as the ICD loader finds them, but with the reason for each failure.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace heddle::cli {

struct Vendor {
  std::filesystem::path file;  // Empty if OCL_ICD_VENDORS names the library.
  std::string library;
  std::string platform;  // Its name; or else,
  std::string error;

  bool is_heddle() const { return std::filesystem::path(library).filename() == "libheddle.so"; }
};

std::filesystem::path vendors_folder();

// Loads each library, for good.
std::vector<Vendor> installed_vendors();
Vendor load_vendor(std::string library);

}  // namespace heddle::cli
