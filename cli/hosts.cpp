#include "cli/hosts.h"

#include <fmt/format.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <sstream>

#include "runtime/backend/nodes.h"
#include "support/log.h"
#include "support/text.h"

namespace heddle::cli {
namespace {

using Names = std::vector<std::string>;

bool is_same(const std::string& name, const std::string& other) { return strcasecmp(name.c_str(), other.c_str()) == 0; }

bool is_this_host(const std::string& name) {
  std::array<char, 256> own{};
  gethostname(own.data(), own.size() - 1);
  const auto without_domain = [](const std::string& full) { return full.substr(0, full.find('.')); };
  return is_same(name, "localhost") || name == "127.0.0.1" || is_same(name, own.data()) ||
         is_same(name, without_domain(own.data())) || is_same(without_domain(name), own.data());
}

// mpirun hands the name to a shell and to ssh.
void add(Names& names, const std::string& name) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) || (letter != 0 && std::strchr("-._@", letter));
  };
  if (name.empty() || name.starts_with('-') || !std::ranges::all_of(name, is_allowed))
    throw std::runtime_error(fmt::format("'{}' is not a host's name", name));
  if (names.size() == runtime::max_nodes)
    throw std::runtime_error(fmt::format("there can be at most {} hosts", runtime::max_nodes));
  names.push_back(name);
}

Names names_in_list(const std::string& list) {
  Names names;
  std::istringstream items(list + ',');
  for (std::string item; std::getline(items >> std::ws, item, ',');)
    add(names, item.substr(0, item.find_last_not_of(" \t\r") + 1));
  return names;
}

bool is_count(std::string_view word) { return parse_number<unsigned>(word).has_value(); }

// A worker takes all its host's cores, so "slots=4", ":4" and a line for each core all mean one worker.
void add_line(Names& names, const std::string& line, const std::string& place) try {
  const std::vector<std::string> words = words_in(line.substr(0, line.find('#')));
  if (words.empty()) return;
  std::string name = words.front();
  if (const std::size_t colon = name.find(':'); colon != std::string::npos && is_count(name.substr(colon + 1)))
    name.erase(colon);
  if (std::ranges::none_of(names, [&](const std::string& old) { return is_same(old, name); })) add(names, name);
  if (words.size() > 1 && !is_count(words[1]) && line.find('=') == std::string::npos)
    print_message(fmt::format("{}: '{}' is ignored, since a line names one host", place, words[1]));
} catch (const std::runtime_error& error) {
  throw std::runtime_error(fmt::format("{}: {}", place, error.what()));
}

Names names_in_file(const std::string& path) {
  std::istringstream lines;
  try {
    lines.str(text_of_file(path));
  } catch (const std::system_error& error) {
    throw std::runtime_error(fmt::format("cannot read the hostfile '{}': {}", path, error.code().message()));
  }
  Names names;
  int number = 0;
  for (std::string line; std::getline(lines, line);) add_line(names, line, fmt::format("{}:{}", path, ++number));
  if (names.empty()) throw std::runtime_error(fmt::format("the hostfile '{}' names no host", path));
  return names;
}

// Not if this is one of many processes that srun or mpirun has started, or is within a run already.
bool has_allocation_to_itself() {
  const auto is_several = [](const char* variable) {
    const char* count = std::getenv(variable);
    return count && std::strtoul(count, nullptr, 10) > 1;
  };
  return is_several("SLURM_JOB_NUM_NODES") && !is_several("SLURM_STEP_NUM_TASKS") &&
         !is_several("OMPI_COMM_WORLD_SIZE") && !std::getenv("HEDDLE_CLUSTER");
}

}  // namespace

std::vector<std::string> mpirun_placement(const HostOptions& options) {
  if (!options.list && !options.file) return has_allocation_to_itself() ? Names{"--map-by", "ppr:1:node"} : Names{};
  Names others = options.list ? names_in_list(*options.list) : names_in_file(*options.file);
  if (const auto own = std::ranges::find_if(others, is_this_host); own != others.end()) others.erase(own);
  if (others.empty()) return {};
  return {"--host", fmt::format("localhost,{}", fmt::join(others, ",")), "-np", std::to_string(others.size() + 1)};
}

}  // namespace heddle::cli
