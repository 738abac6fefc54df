// Modules of SPIR-V for the tests, made by other people's tools.
#pragma once

#include <cstdlib>
#include <fstream>
#include <optional>
#include <string>

#include "support/file_contents.h"
#include "support/temporary_folder.h"

namespace heddle::conformance {

// What a shell command makes of `input`, when it is given that file and then -o. It is empty if the command fails.
inline std::optional<std::string> made_by(const std::string& command, const std::string& input) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "module";
  std::ofstream(path) << input;
  // NOLINTNEXTLINE(bugprone-command-processor): the tests write the command.
  if (std::system((command + " '" + path + "' -o '" + path + ".spv' 2>/dev/null").c_str()) != 0) return std::nullopt;
  return contents_of(path + ".spv");
}

}  // namespace heddle::conformance
