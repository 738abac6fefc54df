#include "support/settings.h"

#include <fmt/format.h>

#include <charconv>
#include <cstdlib>
#include <initializer_list>
#include <limits>
#include <string_view>
#include <utility>

#include "support/log.h"

namespace heddle {
namespace {

// Trims white space (a CRLF file of variables leaves a CR) and lowers the case, whatever the host's locale.
std::string normalised(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
  std::string word(text.substr(0, text.find_last_not_of(blanks) + 1));
  for (char& letter : word)
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  return word;
}

struct Reader {
  const std::function<const char*(const char*)>& lookup;
  std::vector<std::string>& complaints;
  std::vector<std::pair<std::string, std::string>>& values;

  template <class Value>
  void choice(const char* name, Value& setting, std::initializer_list<std::pair<std::string_view, Value>> choices) {
    const char* given = lookup(name);
    const std::string word = normalised(given ? given : "");
    std::vector<std::string_view> valid;
    for (const auto& [spelling, value] : choices) {
      if (spelling == word) setting = value;
      valid.push_back(spelling);
    }
    for (const auto& [spelling, value] : choices)
      if (value == setting) values.emplace_back(name, spelling);
    if (word.empty() || values.back().second == word) return;
    complaints.push_back(unknown_value(name, given, valid));
  }

  void count(const char* name, std::optional<std::uint32_t>& setting, std::uint32_t least, std::uint32_t most) {
    const char* given = lookup(name);
    const std::string word = normalised(given ? given : "");
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error == std::errc() && end == word.data() + word.size() && value >= least && value <= most)
      setting = value;
    else if (!word.empty())
      complaints.push_back(fmt::format("{}='{}' is ignored; valid values: {} to {}", name, given, least, most));
    values.emplace_back(name, setting ? std::to_string(*setting) : "");
  }

  void word(const char* name, std::string& setting) {
    if (const char* given = lookup(name)) setting = normalised(given);
    values.emplace_back(name, setting);
  }

  void path(const char* name, std::string& setting) {
    if (const char* given = lookup(name)) setting = given;
    if (setting.ends_with('\r')) setting.pop_back();
    values.emplace_back(name, setting);
  }
};

// By the XDG Base Directory Specification, which says to ignore a relative path.
std::string cache_folder(const std::function<const char*(const char*)>& lookup) {
  for (const auto& [name, below] : {std::pair{"XDG_CACHE_HOME", "/heddle"}, std::pair{"HOME", "/.cache/heddle"}})
    if (const char* base = lookup(name); base && *base == '/') return std::string(base) + below;
  return {};
}

}  // namespace

std::string unknown_value(std::string_view name, std::string_view given, std::span<const std::string_view> valid) {
  return fmt::format("{}='{}' is not known and is ignored; valid values: {}", name, given, fmt::join(valid, ", "));
}

ParsedSettings parse_settings(const std::function<const char*(const char*)>& lookup) {
  ParsedSettings parsed;
  Settings& settings = parsed.settings;
  Reader read{lookup, parsed.complaints, parsed.values};
  read.choice("HEDDLE_DEVICES", settings.devices,
              {{"machine", DeviceChoice::machine},
               {"separate", DeviceChoice::separate},
               {"cpu", DeviceChoice::cpu},
               {"cuda", DeviceChoice::cuda},
               {"remote", DeviceChoice::remote}});
  read.count("HEDDLE_CPUS", settings.workers.cpus, 1, max_worker_count);
  read.count("HEDDLE_GPUS", settings.workers.gpus, 0, max_worker_count);
  read.choice("HEDDLE_DEVICE_TYPE", settings.device_type,
              {{"auto", DeviceTypeChoice::automatic},
               {"asked", DeviceTypeChoice::asked},
               {"cpu", DeviceTypeChoice::cpu},
               {"gpu", DeviceTypeChoice::gpu},
               {"accelerator", DeviceTypeChoice::accelerator}});
  read.word("HEDDLE_SCHEDULER", settings.scheduler);
  read.choice("HEDDLE_SPLIT", settings.splitting,
              {{"auto", Splitting::when_it_pays}, {"never", Splitting::never}, {"always", Splitting::always}});
  read.choice("HEDDLE_TILE", settings.tiling,
              {{"auto", Tiling::when_it_pays}, {"never", Tiling::never}, {"always", Tiling::always}});
  read.choice("HEDDLE_LOG", settings.log, {{"off", LogLevel::off}, {"warn", LogLevel::warn}});
  read.choice(
      "HEDDLE_SIMD", settings.simd,
      {{"widest", SimdLimit::widest}, {"avx2", SimdLimit::avx2}, {"sse", SimdLimit::sse}, {"none", SimdLimit::none}});
  read.choice("HEDDLE_STATS", settings.stats, {{"0", false}, {"1", true}});
  read.choice("HEDDLE_CHECK", settings.check,
              {{"off", Check::off}, {"kernels", Check::kernels}, {"footprints", Check::footprints}});
  read.count("HEDDLE_MEMORY", settings.memory_mebibytes, 1, std::numeric_limits<std::uint32_t>::max());
  read.path("HEDDLE_CLUSTER", settings.cluster);
  if (settings.check == Check::kernels) settings.tiling = Tiling::never;  // A bug fails its own launch.
  read.path("HEDDLE_TRACE", settings.trace_file);
  read.path("HEDDLE_GRAPH", settings.graph_file);
  read.path("HEDDLE_DUMP", settings.dump_folder);
  bool use_cache = true;
  read.choice("HEDDLE_CACHE", use_cache, {{"0", false}, {"1", true}});
  if (use_cache) settings.cache_folder = cache_folder(lookup);
  return parsed;
}

const Settings& settings() {
  static const Settings* const loaded = [] {
    ParsedSettings parsed = parse_settings([](const char* name) { return std::getenv(name); });
    for (const std::string& complaint : parsed.complaints) print_message(complaint);
    return new Settings(std::move(parsed.settings));
  }();
  return *loaded;
}

}  // namespace heddle
