// heddle bench and heddle conformance. Each becomes a private program, which unlike this one needs the ICD loader.
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "cli/commands.h"
#include "cli/installation.h"
#include "cli/loader.h"
#include "cli/run.h"
#include "cli/vendors.h"
#include "support/log.h"

namespace heddle::cli {
namespace {

namespace fs = std::filesystem;

// A name is a file, or one of the project's workloads, or a folder of them.
void add_workloads(const std::string& name, std::vector<std::string>& command) {
  if (fs::is_regular_file(name)) return command.push_back(fs::absolute(name));
  const std::set<fs::path> files(fs::recursive_directory_iterator(private_file("workloads")), {});
  const std::size_t before = command.size();
  std::set<std::string> names;
  for (const fs::path& file : files) {
    names.insert(file.stem());
    if (file.extension() == ".cl" && (name.empty() || file.stem() == name || file.parent_path().filename() == name))
      command.push_back(file);
  }
  if (command.size() == before)
    throw std::runtime_error(fmt::format("'{}' is neither a file nor one of: {}", name, fmt::join(names, ", ")));
}

std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

Vendor vendor_named(const std::string& word) {
  std::vector<std::string> names{"Heddle"};
  std::string failures;
  for (const Vendor& vendor : installed_vendors()) {
    if (vendor.is_heddle()) continue;
    const bool matches =
        lower_case(vendor.platform + '\n' + vendor.file.stem().string()).find(lower_case(word)) != std::string::npos;
    if (!vendor.error.empty())
      failures += "\n  " + vendor.complaint();
    else if (matches)
      return vendor;
    else
      names.push_back(vendor.platform);
  }
  throw std::runtime_error(
      fmt::format("no platform's name has '{}'; there are: {}{}", word, fmt::join(names, ", "), failures));
}

// A library that opens in the probe but not here needs a later libstdc++ than ours, so the tests get that one.
void use_only_vendor(const Vendor& vendor) {
  use_only_platform(vendor.library);
  if (vendor.libstdcxx.empty() || dlopen(vendor.library.c_str(), RTLD_LAZY | RTLD_LOCAL)) return;
  std::string folders = vendor.libstdcxx.parent_path();
  if (const char* inherited = std::getenv("LD_LIBRARY_PATH"); inherited && *inherited)
    folders += std::string(":") + inherited;
  setenv("LD_LIBRARY_PATH", folders.c_str(), 1);
}

}  // namespace

int bench(const BenchOptions& options) {
  std::vector<std::string> command{private_file("heddle-race"), fmt::format("--scale={}", options.scale),
                                   "--heddle=" + icd_library().string()};
  if (options.json) command.emplace_back("--json");
  if (options.wants_curve) command.emplace_back("--cores");
  if (!options.html.empty()) command.push_back("--html=" + options.html);
  if (options.workloads.empty()) add_workloads("", command);
  for (const std::string& name : options.workloads) add_workloads(name, command);
  for (const Vendor& vendor : installed_vendors()) {
    if (vendor.is_heddle()) continue;
    if (vendor.error.empty())
      command.push_back("--peer=" + vendor.library);
    else
      print_message(vendor.complaint());
  }
  return become(command);
}

int conformance(const ConformanceOptions& options) {
  std::vector<std::string> command{private_file("heddle-conformance"), "--gtest_brief=1"};
  if (options.platform.empty() || lower_case(options.platform) == "heddle")
    use_only_platform(icd_library());
  else
    use_only_vendor(vendor_named(options.platform));
  if (options.json) command.emplace_back("--json");
  if (!options.filter.empty()) command.push_back("--gtest_filter=" + options.filter);
  if (!options.junit.empty()) command.push_back("--gtest_output=xml:" + options.junit);
  return become(command);
}

}  // namespace heddle::cli
