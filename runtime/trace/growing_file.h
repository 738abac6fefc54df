// A text file that several processes add to, and that is whole after each addition.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string_view>

namespace heddle::runtime {

// Its functions throw std::system_error. Locks belong to the open file, so a forked child needs one of its own.
class GrowingFile {
 public:
  static constexpr off_t max_bytes = off_t{1} << 30;

  struct Syntax {
    std::string_view header;
    std::string_view separator;
    std::string_view trailer;
  };

  // Empties the file, unless another GrowingFile has it open.
  explicit GrowingFile(const std::filesystem::path& path);
  GrowingFile(const GrowingFile&) = delete;
  ~GrowingFile();

  // Has it stay open across exec, so that the programs which follow all add to it.
  void keep_across_exec() const;

  // Each of the entries follows a separator; there may be none. After an error the file is as it was.
  void append(const Syntax& syntax, std::string_view entries) const;

 private:
  int descriptor_;
};

}  // namespace heddle::runtime
