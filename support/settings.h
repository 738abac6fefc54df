// The HEDDLE_* environment variables.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/placement.h"
#include "support/simd.h"

namespace heddle {

enum class DeviceChoice { machine, separate, cpu, cuda, remote };
enum class DeviceTypeChoice { automatic, asked, cpu, gpu, accelerator };
enum class Check { off, kernels, footprints };
enum class LogLevel { off, warn };

inline constexpr std::uint32_t max_worker_count = 1024;

struct WorkerCounts {
  std::optional<std::uint32_t> cpus;
  std::optional<std::uint32_t> gpus;  // At most.
};

struct Settings {
  WorkerCounts workers;
  DeviceChoice devices = DeviceChoice::machine;
  DeviceTypeChoice device_type = DeviceTypeChoice::automatic;
  std::string scheduler;  // In lower case, or empty. The runtime has the names: see platform::policy.
  Splitting splitting = Splitting::when_it_pays;
  Tiling tiling = Tiling::when_it_pays;
  LogLevel log = LogLevel::off;
  SimdLimit simd = SimdLimit::widest;
  bool stats = false;
  Check check = Check::off;
  std::optional<std::uint32_t> memory_mebibytes;  // For buffers, on each host of a cluster.
  std::string cluster;  // The run whose other hosts to use, as `heddle run` names it; empty for none.
  std::string trace_file;
  std::string graph_file;
  std::string dump_folder;
  std::string cache_folder;  // Empty for no cache.
};

struct ParsedSettings {
  Settings settings;
  std::vector<std::string> complaints;  // One for each unknown value, whose setting keeps its default.
  // Each variable, with its value in force. That is empty for a count or a path that is not given.
  std::vector<std::pair<std::string, std::string>> values;
};

// The complaint for it.
std::string unknown_value(std::string_view name, std::string_view given, std::span<const std::string_view> valid);

// `lookup` gives a variable's value, or null.
ParsedSettings parse_settings(const std::function<const char*(const char*)>& lookup);

// The process's settings. The first call reads them and prints the complaints; they outlive the exit handlers.
const Settings& settings();

}  // namespace heddle
