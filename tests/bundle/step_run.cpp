#include "tests/bundle/step_run.h"

namespace heddle::bundle {

StepRun::StepRun(const Bundle& bundle, Report& report, const std::string& name, Seconds limit)
    : bundle_(bundle), report_(report), limit_(limit), result_{.name = name} {
  report_.save_progress(result_);
}

Command StepRun::command(Words words) const {
  std::string libraries = bundle_.folder;
  for (const std::string& more : {bundle_.driver.cuda.parent_path().string(),
                                  bundle_.driver.opencl.parent_path().string(), inherited("LD_LIBRARY_PATH")})
    if (!more.empty()) libraries += ':' + more;
  return {std::move(words),
          {{"LD_LIBRARY_PATH", libraries},
           {"OCL_ICD_VENDORS", bundle_.folder / ""},  // NVIDIA's loader needs the slash.
           {"OCL_ICD_FILENAMES", ""},
           {"XDG_CACHE_HOME", bundle_.folder},
           {"HEDDLE_DEVICES", "cuda"},
           {"HEDDLE_STATS", "1"},
           {"HEDDLE_LOG", "warn"}}};
}

Outcome StepRun::run(const Command& command, const std::string& complaint,
                     const std::function<bool(const std::string&)>& read_line) {
  result_.has_run = true;
  const Outcome outcome = bundle::run(command, limit_ - (Clock::now() - start_), [&](const std::string& line) {
    expect(line.find("CUDA_ERROR_") == std::string::npos, "the driver reported an error");
    expect(line.find("has no PTX") == std::string::npos, "a kernel could not be compiled for the GPU");
    const std::string note = result_.note;
    const bool is_shown = !read_line || read_line(line);
    result_.time = Clock::now() - start_;
    if (result_.note != note) report_.save_progress(result_);
    is_shown ? report_.show(line) : report_.log(line);
  });
  result_.time = Clock::now() - start_;
  if (outcome.was_cut_short()) result_.ending = outcome.ending;
  expect(outcome.ending != Ending::failed, complaint);
  return outcome;
}

void StepRun::expect(bool condition, const std::string& complaint) {
  if (!condition && result_.failure.empty()) result_.failure = complaint;
}

bool StepRun::must_stop() {
  if (result_.ending == Ending::passed && was_interrupted()) result_.ending = Ending::interrupted;
  if (result_.ending == Ending::passed && Clock::now() - start_ >= limit_) result_.ending = Ending::timed_out;
  return result_.ending != Ending::passed;
}

}  // namespace heddle::bundle
