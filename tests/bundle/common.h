// What every part of the bundle uses.
#pragma once

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

namespace heddle::bundle {

namespace fs = std::filesystem;

using Words = std::vector<std::string>;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

inline void require(bool condition, const std::string& complaint) {
  if (!condition) throw std::runtime_error(complaint);
}

// Empty if the variable is not set.
inline std::string inherited(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace heddle::bundle
