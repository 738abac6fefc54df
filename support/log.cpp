#include "support/log.h"

#include <cstdio>

#include "support/settings.h"

namespace heddle {

void print_message(std::string_view message) noexcept {
  std::fprintf(stderr, "heddle: %.*s\n", static_cast<int>(message.size()), message.data());
}

void warn(std::string_view message) {
  if (settings().log == LogLevel::warn) print_message(message);
}

}  // namespace heddle
