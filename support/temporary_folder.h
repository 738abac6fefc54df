// A private folder that is removed with its contents. For Heddle's programs; the libraries need no disk.
#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

namespace heddle {

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = std::filesystem::absolute(std::filesystem::temp_directory_path()) / "heddle-XXXXXX";
    if (!mkdtemp(name.data()))
      throw std::system_error(errno, std::generic_category(), "cannot make " + name + " (TMPDIR says where)");
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace heddle
