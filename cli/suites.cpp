// heddle bench and heddle conformance. Each becomes a private program, which unlike this one needs the ICD loader.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "cli/commands.h"
#include "cli/installation.h"
#include "cli/run.h"
#include "cli/vendors.h"

namespace heddle::cli {
namespace {

namespace fs = std::filesystem;

fs::path private_file(const char* name) {
  fs::path file = library_folder() / "heddle" / name;
  if (!fs::exists(file)) throw std::runtime_error(file.string() + " is missing: it was not built, or not installed");
  return file;
}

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

std::string library_of_platform(const std::string& word) {
  std::vector<std::string> names{"Heddle"};
  if (word.empty() || lower_case(word) == "heddle") return icd_library();
  for (const Vendor& vendor : installed_vendors()) {
    if (!vendor.error.empty() || vendor.is_heddle()) continue;
    if (lower_case(vendor.platform + '\n' + vendor.file.stem().string()).find(lower_case(word)) != std::string::npos)
      return vendor.library;
    names.push_back(vendor.platform);
  }
  throw std::runtime_error(fmt::format("no platform's name has '{}'; there are: {}", word, fmt::join(names, ", ")));
}

}  // namespace

int bench(const BenchOptions& options) {
  std::vector<std::string> command{private_file("heddle-race"), fmt::format("--scale={}", options.scale),
                                   "--heddle=" + icd_library().string(), "--peers=" + vendors_folder().string()};
  if (options.json) command.emplace_back("--json");
  if (!options.html.empty()) command.push_back("--html=" + options.html);
  if (options.workloads.empty()) add_workloads("", command);
  for (const std::string& name : options.workloads) add_workloads(name, command);
  return become(command);
}

int conformance(const ConformanceOptions& options) {
  std::vector<std::string> command{private_file("heddle-conformance"), "--gtest_brief=1"};
  use_only_platform(library_of_platform(options.platform));
  if (options.json) command.emplace_back("--json");
  if (!options.filter.empty()) command.push_back("--gtest_filter=" + options.filter);
  if (!options.junit.empty()) command.push_back("--gtest_output=xml:" + options.junit);
  return become(command);
}

}  // namespace heddle::cli
