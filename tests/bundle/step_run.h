// One step while it runs: its programs, its clock and its result.
#pragma once

#include "tests/bundle/driver.h"
#include "tests/bundle/options.h"
#include "tests/bundle/report.h"

namespace heddle::bundle {

// What all the steps share.
struct Bundle {
  fs::path folder;  // Of the unpacked files.
  Options options;
  Driver driver;
};

class StepRun {
 public:
  StepRun(const Bundle& bundle, Report& report, const std::string& name, Seconds limit);

  // For a program that has Heddle as its one platform, on the GPUs alone.
  Command command(Words words) const;

  // Runs it for what is left of the step's time. `read_line` may add to the result, which is then saved; it gives
  // whether the line is shown as well as logged. The step fails with `complaint` if the program does, and also if
  // the driver reports an error or a kernel gets no PTX: Heddle moves to the CPU what a GPU refuses, so right
  // results alone would not show that a GPU works.
  Outcome run(const Command& command, const std::string& complaint,
              const std::function<bool(const std::string&)>& read_line = {});

  // The step goes on, and keeps its first failure.
  void expect(bool condition, const std::string& complaint);

  // Also marks the result, if the time is up or the bundle was interrupted.
  bool must_stop();

  void show(const std::string& line) { report_.show(line); }
  const Bundle& bundle() const { return bundle_; }
  StepResult& result() { return result_; }

 private:
  const Bundle& bundle_;
  Report& report_;
  Clock::time_point start_ = Clock::now();
  Seconds limit_;
  StepResult result_;
};

}  // namespace heddle::bundle
