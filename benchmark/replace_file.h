// Writes a file so that it is whole at all times, even if the process is killed.
#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>

namespace heddle::benchmark {

// Throws std::system_error, which names the file.
inline void replace_file(const std::filesystem::path& path, const std::string& contents) {
  const std::string draft = path.string() + ".new";
  if (!(std::ofstream(draft) << contents << std::flush))
    throw std::system_error(errno, std::generic_category(), "cannot write '" + path.string() + "'");
  std::filesystem::rename(draft, path);
}

}  // namespace heddle::benchmark
