// heddle-differential: holds Heddle to GCC's results on generated kernels.
//
//   build/lib/heddle-differential --mode cpu --first 0 --count 5000 --save failures
//   build/lib/heddle-differential --replay failures/tuned-17.cl --mode scalar,widest
//
// Each kernel runs in a process of its own, and every byte of its buffers is compared. After a wrong result, an error,
// a crash or a hang, it is shrunk and printed in the form that --replay takes. That file can be edited, and HEDDLE_DUMP
// works on it. Images, sub-groups and inexact maths are not covered.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <fstream>

#include "support/file_contents.h"
#include "tests/differential/generator/generator.h"
#include "tests/differential/shrink.h"
#include "tests/differential/trial.h"

namespace heddle::differential {
namespace {

// So many kernels in a mode must bring each of its mechanisms into play.
constexpr unsigned kernels_to_expect_mechanisms = 10;

struct Options {
  std::vector<std::string> modes;
  std::uint32_t first = 0;
  std::uint32_t count = 1;
  unsigned trials = 400;
  std::string save;
  std::string replay;
  bool prints = false;
};

struct Tally {
  unsigned kernels = 0;
  unsigned failures = 0;
  std::map<std::string, unsigned, std::less<>> seen;
};

void report(const Case& test, const Verdict& verdict) {
  const Setup& setup = test.setup;
  fmt::print("{}: seed {}, mode {}, range {} in groups of {} from {}: {}\n", name_of(verdict.outcome), setup.seed,
             setup.mode, fmt::join(setup.global, "x"), fmt::join(setup.local, "x"), fmt::join(setup.offset, ","),
             verdict.message);
}

void shrink_and_report(const Specimen& specimen, Verdict verdict, const Options& options) {
  report(specimen.to_case(), verdict);
  const auto still_fails = [&](const Case& candidate) {
    const Verdict latest = try_case(candidate);
    if (latest.outcome == verdict.outcome) verdict = latest;
    return latest.outcome == verdict.outcome;
  };
  const Case small = shrink(specimen, still_fails, options.trials).to_case();
  if (options.trials != 0) {
    fmt::print("It shrinks to this, which --replay takes as a file:\n{}", to_text(small));
    report(small, verdict);
  }
  if (options.save.empty()) return;
  std::filesystem::create_directories(options.save);
  std::ofstream(fmt::format("{}/{}-{}.cl", options.save, small.setup.mode, small.setup.seed)) << to_text(small);
}

bool summarise(const Mode& mode, Tally& tally) {
  bool has_passed = tally.failures == 0;
  fmt::print("{}: {} of {} agree", mode.name, tally.kernels - tally.failures, tally.kernels);
  for (const Mechanism mechanism : mode.mechanisms) {
    const unsigned count = tally.seen[std::string(name_of(mechanism))];
    const bool is_missed = count == 0 && tally.kernels >= kernels_to_expect_mechanisms;
    fmt::print(", {} with {}{}", count, name_of(mechanism), is_missed ? " (SO THAT WAS NOT TESTED)" : "");
    has_passed &= !is_missed;
  }
  fmt::print("\n");
  return has_passed;
}

bool run_seeds(const Options& options) {
  std::vector<Mode> modes;
  for (const std::string& name : options.modes.empty() ? std::vector<std::string>{"cpu"} : options.modes)
    std::ranges::copy(modes_named(name), std::back_inserter(modes));
  std::vector<Tally> tallies(modes.size());
  for (std::uint32_t seed = options.first; seed - options.first < options.count; ++seed) {
    const Specimen specimen = generate(seed, modes[seed % modes.size()]);
    if (options.prints) fmt::print("{}", to_text(specimen.to_case()));
    const Verdict verdict = try_case(specimen.to_case());
    Tally& tally = tallies[seed % modes.size()];
    ++tally.kernels;
    for (const std::string& mechanism : verdict.seen) ++tally.seen[mechanism];
    if (verdict.outcome == Outcome::agrees) continue;
    ++tally.failures;
    shrink_and_report(specimen, verdict, options);
  }
  bool has_passed = true;
  for (std::size_t index = 0; index < modes.size(); ++index)
    if (tallies[index].kernels != 0) has_passed &= summarise(modes[index], tallies[index]);
  return has_passed;
}

bool replay(const Options& options) {
  Case test = from_text(contents_of(options.replay));
  bool has_passed = true;
  for (const std::string& name : options.modes.empty() ? std::vector{test.setup.mode} : options.modes) {
    for (const Mode& mode : modes_named(name)) {
      test.setup.mode = mode.name;
      const Verdict verdict = try_case(test);
      report(test, verdict);
      has_passed &= verdict.outcome == Outcome::agrees;
    }
  }
  return has_passed;
}

}  // namespace
}  // namespace heddle::differential

int main(int count, char** arguments) try {
  using namespace heddle::differential;
  Options options;
  CLI::App app("Compares Heddle's results on generated kernels with those of the same text compiled as C by GCC.");
  app.add_option("--mode", options.modes, "Modes, or all of cpu or of gpu. Seeds take them in turn")->delimiter(',');
  app.add_option("--first", options.first, "The first seed")->capture_default_str();
  app.add_option("--count", options.count, "The number of seeds")->capture_default_str();
  app.add_option("--shrink", options.trials, "The most trials to spend on a failure")->capture_default_str();
  app.add_option("--save", options.save, "A folder for failing kernels");
  app.add_option("--replay", options.replay, "Run a saved kernel, in its own mode or in each that is given");
  app.add_flag("--print", options.prints, "Print each kernel");
  CLI11_PARSE(app, count, arguments);
  return (options.replay.empty() ? run_seeds(options) : replay(options)) ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::fprintf(stderr, "heddle-differential: %s\n", error.what());
  return EXIT_FAILURE;
}
