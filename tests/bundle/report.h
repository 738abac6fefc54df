// The results of a run, which are shown and written as they come.
#pragma once

#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/bundle/process.h"

namespace heddle::bundle {

using Json = nlohmann::ordered_json;

struct StepResult {
  // "passed", "failed", "timed out", "interrupted" or "not run". A failure counts for more than the lack of time.
  std::string status() const;

  std::string name;
  std::string failure;             // The first; empty if there was none.
  std::string note;                // What it measured, or how far it got.
  std::string left_out;            // What it could not run, and why.
  bool has_run = false;            // Whether any program was started.
  Ending ending = Ending::passed;  // Otherwise only if it was cut short.
  Seconds time{};
  Json details = Json::object();
};

class Report {
 public:
  // It keeps log.txt and results.json in `folder`, unless that is empty.
  explicit Report(const fs::path& folder);

  void show(const std::string& line);
  void log(const std::string& line);  // Without showing it.

  // Saves what the current step has found so far.
  void save_progress(const StepResult& running);
  void add(const StepResult& ended);

  // Shows a line for each step. Gives false if one failed or was cut short.
  bool conclude();

 private:
  void save(const StepResult* running, const std::string& status);

  fs::path folder_;
  std::ofstream log_;
  std::vector<StepResult> steps_;
};

}  // namespace heddle::bundle
