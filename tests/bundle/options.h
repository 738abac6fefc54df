// The bundle's command line.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "tests/bundle/common.h"

namespace heddle::bundle {

struct Options {
  Words steps;                            // Their names, or their groups'. Empty for all.
  std::map<std::string, Seconds> limits;  // By the name of a step or a group, or by "" for every step.
  Seconds total_limit = Seconds::max();
  fs::path results;  // A folder; empty for none.
  fs::path driver;
  Words for_tests;
  Words workloads;  // Empty for all.
  double scale = 4;
  double seconds = 0.5;
  std::optional<double> target;
};

// Nothing if help was asked for, and has been printed. Throws std::runtime_error.
std::optional<Options> parse_options(std::span<char*> arguments, const Words& step_names);

}  // namespace heddle::bundle
