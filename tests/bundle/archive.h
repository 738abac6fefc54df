// What the bundle needs of its host: its own archive, and child processes.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::bundle {

using Words = std::vector<std::string>;

// Throws std::runtime_error, as all here do.
void require(bool condition, const std::string& complaint);

// The archive is at the end of the running program.
void unpack_into(const std::filesystem::path& folder);

struct Outcome {
  bool says(std::string_view text) const { return output.find(text) != std::string::npos; }

  bool passed = false;
  std::string output;
};

// Shows the program's output as it comes.
Outcome run(Words command, const Words& more = {});

}  // namespace heddle::bundle
