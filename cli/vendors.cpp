#include "cli/vendors.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>

#include "cli/child_output.h"
#include "cli/installation.h"

namespace heddle::cli {

namespace fs = std::filesystem;

namespace {

std::vector<Vendor> vendors_in(const fs::path& folder) {
  std::set<fs::path> files;
  std::error_code error;
  if (folder.extension() == ".icd")
    files.insert(fs::exists(folder, error) ? folder : "/etc/OpenCL/vendors" / folder);
  else if (!fs::is_directory(folder, error) && folder.filename().string().find(".so") != std::string::npos)
    return {probe_vendor(folder)};
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error))
    if (entry.path().extension() == ".icd") files.insert(entry.path());

  std::vector<Vendor> vendors;
  for (const fs::path& file : files) {
    std::string library;
    std::getline(std::ifstream(file), library);
    Vendor& vendor = vendors.emplace_back(probe_vendor(library));
    vendor.file = file;
    if (!vendor.error.empty() && (library.ends_with('\r') || library.starts_with("\xEF\xBB\xBF")))
      vendor.error = "the loader takes its CR or byte-order mark to be part of the library's name";
  }
  return vendors;
}

}  // namespace

fs::path vendors_folder() {
  for (const char* name : {"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"})
    if (const char* value = std::getenv(name); value && *value) return value;
  return "/etc/OpenCL/vendors/";
}

Vendor probe_vendor(std::string library) {
  constexpr std::chrono::seconds patience{60};  // A driver may have to wake its GPUs.
  if (library.empty()) return {.error = "it names no library"};
  const ChildOutput answer = output_of({private_file("heddle-probe"), library}, patience);
  if (!answer.failure.empty()) return {.library = std::move(library), .error = "opening it " + answer.failure};
  std::istringstream fields(answer.text);
  const auto next = [&] {
    std::string field;
    std::getline(fields, field, '\0');
    return field;
  };
  next();  // The dynamic linker's remarks, if any.
  return {.library = std::move(library), .platform = next(), .error = next(), .libstdcxx = next()};
}

std::vector<Vendor> installed_vendors() {
  std::vector<Vendor> vendors = vendors_in(vendors_folder());
  const char* named = std::getenv("OCL_ICD_FILENAMES");
  std::istringstream libraries(named ? named : "");
  for (std::string library; std::getline(libraries, library, ':');) {
    const auto is_listed = [&](const Vendor& vendor) {
      std::error_code ignored;
      return vendor.library == library || fs::equivalent(vendor.library, library, ignored);
    };
    if (!library.empty() && std::ranges::none_of(vendors, is_listed)) vendors.push_back(probe_vendor(library));
  }
  return vendors;
}

}  // namespace heddle::cli
