// A file's bytes, for Heddle's programs.
#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>

namespace heddle {

// Throws std::system_error, which names the file.
inline std::string contents_of(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file || std::filesystem::is_directory(path))
    throw std::system_error(file ? EISDIR : errno, std::generic_category(), "cannot read '" + path.string() + "'");
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace heddle
