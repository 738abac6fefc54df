// Child processes, for whatever may crash or hang.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace heddle::differential {

struct Ending {
  bool ran_out_of_time() const;

  int status = 0;  // As waitpid gives it.
  std::string output;
};

// The child exits with what `body` returns. Its output passes through the file `log`.
Ending run_in_child(const std::filesystem::path& log, const std::function<int()>& body);
Ending run_program(const std::filesystem::path& log, std::vector<std::string> words);

// In a child: ends it after this much more processor time, or after far longer spent waiting.
void limit_time(std::chrono::seconds limit);

}  // namespace heddle::differential
