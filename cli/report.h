// What the subcommands that print data share. Each makes a JSON object, and prints that or a text made from it.
#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <string>

namespace heddle::cli {

using Json = nlohmann::ordered_json;

// Later releases may add keys, but keep these while the version stays.
inline void print_json(const Json& report) {
  Json whole{{"version", 1}};
  whole.update(report);
  fmt::print("{}\n", whole.dump(2, ' ', false, Json::error_handler_t::replace));
}

inline std::string text(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

inline std::string size_text(const Json& bytes) {
  double amount = bytes;
  for (const char* unit : {"bytes", "KiB", "MiB"}) {
    if (amount < 1000) return fmt::format("{:.3g} {}", amount, unit);
    amount /= 1024;
  }
  return fmt::format("{:.1f} GiB", amount);
}

}  // namespace heddle::cli
