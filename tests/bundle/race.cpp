#include "tests/bundle/race.h"

#include <fmt/format.h>

#include <algorithm>

#include "tests/bundle/archive.h"

namespace heddle::bundle {
namespace {

// If `opencl` is empty or lists no device, heddle-race takes CUDA as the peer.
Command race_command(const StepRun& step, const Race& race, const fs::path& opencl, const fs::path& progress) {
  const Bundle& bundle = step.bundle();
  Command command =
      step.command({bundle.folder / "heddle-race", fmt::format("--scale={}", bundle.options.scale),
                    fmt::format("--seconds={}", bundle.options.seconds),
                    "--cuda=" + (bundle.folder / "kernels.ptx").string(), "--progress=" + progress.string()});
  if (!opencl.empty()) command.words.push_back("--peer=" + opencl.string());
  for (const fs::path& workload : workloads_of(race.set, bundle)) command.words.push_back(workload);
  command.settings["HEDDLE_GPUS"] = "1";
  command.settings["HEDDLE_STATS"] = "";  // Keeping them would add to the cost of each launch.
  if (!race.is_on_gpu_alone) command.settings["HEDDLE_DEVICES"] = "";
  return command;
}

// Takes the rows that heddle-race has finished, and gives their mean if they have one.
std::optional<double> take_rows(StepRun& step, const fs::path& progress, std::size_t expected, double target) {
  std::ifstream file(progress);
  if (!file) return std::nullopt;
  const Json found = Json::parse(file);
  Words unchecked;
  for (const Json& row : found.at("workloads")) {
    const std::string name = row.at("name");
    step.expect(!row.at("wrong").get<bool>(), name + " failed, or its results were wrong");
    if (!row.at("wrong").get<bool>() && row.at("speed_up").is_null()) unchecked.push_back(name);
  }
  StepResult& result = step.result();
  result.details = {{"target", target}, {"race", found}};
  result.left_out = unchecked.empty() ? "" : fmt::format("{} on the peer", fmt::join(unchecked, ", "));
  result.note = fmt::format("{} of {} workloads", found.at("workloads").size(), expected);
  if (found.at("speed_up").is_null()) return std::nullopt;
  const double mean = found.at("speed_up");
  result.note +=
      fmt::format(", at a mean of {:.2f}x the speed of {}", mean, found.at("platforms").back().get<std::string>());
  return mean;
}

std::optional<double> race_against(const fs::path& opencl, StepRun& step, const Race& race, double target) {
  const fs::path progress = step.bundle().folder / "race.json";
  fs::remove(progress);
  const std::size_t expected = workloads_of(race.set, step.bundle()).size();
  const Outcome outcome =
      step.run(race_command(step, race, opencl, progress), "a workload failed", [&](const std::string&) {
        take_rows(step, progress, expected, target);
        return true;
      });
  if (race.is_on_gpu_alone)
    step.expect(!outcome.says("run elsewhere") && !outcome.says("does not fit"), "a kernel ran on the CPU");
  return take_rows(step, progress, expected, target);
}

}  // namespace

std::vector<fs::path> workloads_of(const std::string& set, const Bundle& bundle) {
  const Words& chosen = bundle.options.workloads;
  std::vector<fs::path> paths = files_in(bundle.folder, set);
  if (!chosen.empty())
    std::erase_if(paths, [&](const fs::path& path) { return std::ranges::count(chosen, path.stem().string()) == 0; });
  return paths;
}

void run_race(StepRun& step, const Race& race) {
  const double target = step.bundle().options.target.value_or(race.target);
  const fs::path& opencl = step.bundle().driver.opencl;
  std::optional<double> mean = race_against(opencl, step, race, target);
  if (!mean && !opencl.empty() && step.result().status() == "passed") {
    // A container may have the library, but not the compiler that it needs.
    step.show("No workload ran on NVIDIA's OpenCL, so CUDA is the peer.");
    mean = race_against({}, step, race, target);
  }
  if (step.result().ending != Ending::passed) return;  // The mean of some workloads is not held to the target.
  step.expect(mean.has_value(), "no workload ran on the peer");
  step.expect(mean >= target, fmt::format("the mean is below the target of {}x", target));
}

}  // namespace heddle::bundle
