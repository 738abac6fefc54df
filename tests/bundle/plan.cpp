#include "tests/bundle/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "tests/bundle/archive.h"
#include "tests/bundle/checks.h"
#include "tests/bundle/race.h"

namespace heddle::bundle {
namespace {

struct Step {
  std::string group() const { return race ? "race" : name; }

  std::string name;
  double seconds = 0;
  std::optional<Race> race;
  void (*check)(StepRun&) = nullptr;  // Null for a race, and for the smoke test.
};

// The most telling come first. No GPU has tried the limits yet.
std::vector<Step> all_steps() {
  return {{"smoke", 60},
          {"kernels", 180, Race{"kernels", true, 1}},
          {"launches", 60, Race{"launches", true, 1.5}},
          {"transfers", 60, Race{"transfers", true, 0}},
          {"kernels-default", 180, Race{"kernels", false, 1}},
          {"launches-default", 60, Race{"launches", false, 1.5}},
          {"transfers-default", 60, Race{"transfers", false, 0}},
          {"conformance", 180, {}, conformance},
          {"examples", 60, {}, examples},
          {"compute-sanitizer", 300, {}, sanitizer}};
}

std::vector<Step> chosen_steps(const Bundle& bundle) {
  const Words& names = bundle.options.steps;
  std::vector<Step> steps = all_steps();
  std::erase_if(steps, [&](const Step& step) {
    return !names.empty() && step.name != "smoke" && std::ranges::count(names, step.name) == 0 &&
           std::ranges::count(names, step.group()) == 0;
  });
  std::set<std::string> workloads;
  for (const Step& step : steps)
    if (step.race)
      for (const fs::path& path : files_in(bundle.folder, step.race->set)) workloads.insert(path.stem());
  for (const std::string& name : bundle.options.workloads)
    require(workloads.contains(name),
            fmt::format("'{}' is not a workload of the chosen steps, which have: {}", name,
                        workloads.empty() ? "none" : fmt::to_string(fmt::join(workloads, ", "))));
  std::erase_if(steps, [&](const Step& step) { return step.race && workloads_of(step.race->set, bundle).empty(); });
  return steps;
}

Seconds limit_of(const Step& step, const Options& options) {
  for (const std::string& name : {step.name, step.group(), std::string()})
    if (options.limits.contains(name)) return options.limits.at(name);
  return Seconds(step.seconds);
}

// Gives whether the later steps are worth taking.
bool take(const Step& step, StepRun& run) try {
  if (run.must_stop()) return true;  // So that each of them is reported too.
  if (step.race)
    run_race(run, *step.race);
  else if (step.check)
    step.check(run);
  else
    return smoke_test(run);
  return true;
} catch (const std::exception& error) {
  run.expect(false, error.what());
  return true;
}

}  // namespace

Words step_names() {
  Words names;
  for (const Step& step : all_steps())
    for (const std::string& name : {step.group(), step.name})
      if (std::ranges::count(names, name) == 0) names.push_back(name);
  return names;
}

void take_steps(const Bundle& bundle, Report& report) {
  const std::vector<Step> steps = chosen_steps(bundle);
  const auto shown = [](const fs::path& library) { return library.empty() ? "not found" : library.string(); };
  report.show(fmt::format("CUDA: {}\nNVIDIA's OpenCL: {}", shown(bundle.driver.cuda), shown(bundle.driver.opencl)));
  const Clock::time_point start = Clock::now();
  for (const Step& step : steps) {
    const Seconds left = bundle.options.total_limit - (Clock::now() - start);
    const Seconds limit = std::clamp(left, Seconds(0), limit_of(step, bundle.options));
    report.show(fmt::format("\n== {}, for up to {:.0f} s", step.name, limit.count()));
    StepRun run(bundle, report, step.name, limit);
    const bool goes_on = take(step, run);
    report.add(run.result());
    if (!goes_on) return;
  }
}

}  // namespace heddle::bundle
