#include "tests/bundle/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <iostream>

#include "benchmark/replace_file.h"

namespace heddle::bundle {
namespace {

std::string line_for(const StepResult& step) {
  Words parts;
  if (!step.failure.empty()) parts.push_back("FAILED: " + step.failure);
  if (step.ending == Ending::timed_out)
    parts.push_back(step.has_run ? fmt::format("TIMED OUT after {:.0f} s", step.time.count())
                                 : "TIMED OUT before it began");
  if (step.ending == Ending::interrupted) parts.emplace_back("INTERRUPTED");
  if (step.status() == "passed") parts.emplace_back("passed");
  if (!step.note.empty()) parts.push_back(step.note);
  if (!step.left_out.empty()) parts.push_back("NOT RUN: " + step.left_out);
  return fmt::format("{:20}{}", step.name, fmt::join(parts, "; "));
}

Json json_for(const StepResult& step, const std::string& status) {
  Json json{{"name", step.name},       {"status", status},  {"seconds", step.time.count()},
            {"failure", step.failure}, {"note", step.note}, {"left_out", step.left_out}};
  json.update(step.details);
  return json;
}

}  // namespace

std::string StepResult::status() const {
  if (!failure.empty()) return "failed";
  if (ending == Ending::timed_out) return "timed out";
  if (ending == Ending::interrupted) return "interrupted";
  return has_run ? "passed" : "not run";
}

Report::Report(const fs::path& folder) : folder_(folder) {
  if (folder.empty()) return;
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error) log_.open(folder / "log.txt");
  require(log_.is_open(), fmt::format("cannot write the results in '{}': {}", folder.string(),
                                      error ? error.message() : std::strerror(errno)));
  save(nullptr, "running");
}

void Report::show(const std::string& line) {
  std::cout << line << '\n' << std::flush;
  log(line);
}

void Report::log(const std::string& line) { log_ << line << '\n' << std::flush; }

void Report::save_progress(const StepResult& running) { save(&running, "running"); }

void Report::add(const StepResult& ended) {
  steps_.push_back(ended);
  save(nullptr, "running");
  show(line_for(ended));
}

bool Report::conclude() {
  const auto any = [&](auto holds) { return std::ranges::any_of(steps_, holds); };
  const bool failed = any([](const StepResult& step) { return !step.failure.empty(); });
  const bool is_unfinished = any([](const StepResult& step) { return step.ending != Ending::passed; });
  const bool has_gaps = any([](const StepResult& step) { return !step.left_out.empty(); });
  save(nullptr, failed ? "failed" : is_unfinished ? "unfinished" : "passed");
  show("\n== summary");
  for (const StepResult& step : steps_) show(line_for(step));
  show(failed ? "FAILED" : is_unfinished ? "UNFINISHED" : has_gaps ? "PASSED, but for what was not run" : "PASSED");
  return !failed && !is_unfinished;
}

// A full disk does not stop the run, whose results are shown too.
void Report::save(const StepResult* running, const std::string& status) try {
  if (folder_.empty()) return;
  Json steps = Json::array();
  for (const StepResult& step : steps_) steps.push_back(json_for(step, step.status()));
  if (running) steps.push_back(json_for(*running, "running"));
  const Json all{{"version", 1}, {"status", status}, {"steps", steps}};
  benchmark::replace_file(folder_ / "results.json", all.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
} catch (const std::system_error& error) {
  folder_.clear();
  show(error.what());
}

}  // namespace heddle::bundle
