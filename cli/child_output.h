// Asks another program a question.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace heddle::cli {

struct ChildOutput {
  std::string text;     // Standard output and standard error.
  std::string failure;  // Such as "ended with status 1". Empty if it succeeded.
};

// The program is looked for on the PATH, gets no input, and is killed if it takes longer than `patience`.
ChildOutput output_of(std::vector<std::string> command, std::chrono::seconds patience);

}  // namespace heddle::cli
