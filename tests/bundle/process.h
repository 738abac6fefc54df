// Runs a program under a time limit.
#pragma once

#include <functional>
#include <map>
#include <string_view>

#include "tests/bundle/common.h"

namespace heddle::bundle {

struct Command {
  Words words;                                  // The program's path comes first.
  std::map<std::string, std::string> settings;  // Changes to the environment. An empty value unsets the variable.
};

enum class Ending { passed, failed, timed_out, interrupted };

struct Outcome {
  bool says(std::string_view text) const { return output.find(text) != std::string::npos; }
  bool was_cut_short() const { return ending == Ending::timed_out || ending == Ending::interrupted; }

  Ending ending = Ending::failed;
  std::string output;  // Both streams.
};

// From now on, SIGINT, SIGTERM, SIGHUP and SIGPIPE end the program that `run` is running, and not this one.
void catch_interruptions();
bool was_interrupted();

using LineReader = std::function<void(const std::string&)>;

// Gives `read_line` each line as it comes, without its end. The program has a process group of its own, and all of
// that group is ended before this returns. The caller must have one thread.
Outcome run(const Command& command, Seconds limit, const LineReader& read_line);

}  // namespace heddle::bundle
