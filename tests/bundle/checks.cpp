#include "tests/bundle/checks.h"

#include <fmt/format.h>
#include <unistd.h>

#include <sstream>

#include "support/text.h"
#include "tests/bundle/archive.h"

namespace heddle::bundle {
namespace {

// Follows GoogleTest's lines, so that a run that is cut short still says how far it got.
class TestTally {
 public:
  explicit TestTally(StepRun& step) : step_(step) {}

  // Gives whether the line is worth showing.
  bool operator()(const std::string& line) {
    const auto test = [&] { return words_in(line.substr(line.find(']') + 1) + " ?").front(); };
    const bool starts = line.starts_with("[ RUN      ] ");
    const bool passes = line.starts_with("[       OK ] ");
    const bool fails = line.starts_with("[  FAILED  ] ") && !running_.empty();  // They are listed again at the end.
    if (passes) ++passed_;
    if (fails) failed_.push_back(running_);
    step_.expect(!fails, running_ + " failed");
    if (starts) running_ = test();
    if (passes || fails || line.starts_with("[  SKIPPED ] ")) running_.clear();

    step_.result().details = {{"tests", {{"passed", passed_}, {"failed", failed_}, {"running", running_}}}};
    step_.result().note = fmt::format("{} tests passed and {} failed{}", passed_, failed_.size(),
                                      running_.empty() ? "" : ", and it was in " + running_);
    // The tests make wrong calls on purpose.
    return !starts && !passes && !line.empty() && !line.starts_with("[----------]") && !line.starts_with("heddle: cl");
  }

 private:
  StepRun& step_;
  std::size_t passed_ = 0;
  Words failed_;
  std::string running_;
};

void run_tests(StepRun& step, Words words, const Words& options, const std::string& complaint) {
  words.insert(words.end(), options.begin(), options.end());
  words.insert(words.end(), {"--gtest_brief=0", "--gtest_color=no"});  // The tally needs each test's plain lines.
  step.run(step.command(words), complaint, TestTally(step));
}

fs::path find_sanitizer() {
  std::istringstream folders(inherited("PATH") + ":/usr/local/cuda/bin");
  for (std::string folder; std::getline(folders, folder, ':');)
    if (fs::path tool = fs::path(folder) / "compute-sanitizer"; !folder.empty() && access(tool.c_str(), X_OK) == 0)
      return tool;
  return {};
}

}  // namespace

bool smoke_test(StepRun& step) {
  const std::string wrong = "the example did not run rightly on the GPU";
  const Outcome outcome = step.run(step.command({step.bundle().folder / "heddle-example"}), wrong);
  if (outcome.was_cut_short()) return false;
  step.expect(!outcome.says("ran on cpu"), wrong);
  if (outcome.says("ran on cuda")) return true;
  step.result().failure =
      "no kernel ran on a GPU; this needs an NVIDIA GPU of compute capability 7.5 or later, and a driver for CUDA 12.0 "
      "or later";
  if (step.bundle().driver.cuda.empty()) step.result().note = "libcuda.so.1 was not found: --driver=FOLDER says where";
  return false;
}

void conformance(StepRun& step) {
  run_tests(step, {step.bundle().folder / "heddle-conformance"}, step.bundle().options.for_tests, "a test failed");
}

void examples(StepRun& step) {
  Words passed;
  for (const fs::path& path : files_in(step.bundle().folder, "example")) {
    if (step.must_stop()) break;
    step.show("-- " + path.stem().string());
    const Outcome outcome = step.run(step.command({path}), path.stem().string() + " failed");
    if (outcome.ending == Ending::passed) passed.push_back(path.stem());
    if (outcome.says("No CUDA functions"))
      step.result().left_out = "their CUDA functions, as NVIDIA's runtime refuses this driver";
    step.result().details = {{"passed", passed}};
    step.result().note = fmt::format("{} examples passed", passed.size());
  }
}

// The tests of the host process are left out: their work is in child processes, which end abruptly.
void sanitizer(StepRun& step) {
  const fs::path tool = find_sanitizer();
  if (tool.empty()) {
    step.result().left_out = "it is neither on PATH nor in /usr/local/cuda/bin";
    return;
  }
  Words options = step.bundle().options.for_tests;
  std::erase_if(options, [](const std::string& option) { return option.starts_with("--gtest_output"); });
  run_tests(step,
            {tool, "--tool", "memcheck", "--error-exitcode", "1", "--report-api-errors", "no", "--target-processes",
             "application-only", step.bundle().folder / "heddle-conformance", "--gtest_filter=-HostProcess.*"},
            options, "it found an error, or a test failed under it");
}

}  // namespace heddle::bundle
