#include "support/settings.h"

#include <map>

#include "tests/robustness/fuzz/fuzz.h"

// Each variable that is asked for takes the input's next line.
void heddle::fuzz(std::string_view input) {
  std::map<std::string, std::string> variables;
  const ParsedSettings parsed = parse_settings([&](const char* name) -> const char* {
    if (!variables.contains(name)) {
      if (input.empty()) return nullptr;
      const std::string& line = variables[name] = input.substr(0, input.find('\n'));
      input.remove_prefix(std::min(input.size(), line.size() + 1));
    }
    return variables[name].c_str();
  });
  const Settings& settings = parsed.settings;
  expect(settings.workers.cpus.value_or(1) - 1 < max_worker_count && settings.workers.gpus <= max_worker_count,
         "counts are within their limits");
  expect(settings.cache_folder.empty() || settings.cache_folder[0] == '/', "the cache's path is absolute");
  for (const std::string& complaint : parsed.complaints)
    expect(complaint.starts_with("HEDDLE_"), "a complaint names its variable");
}
