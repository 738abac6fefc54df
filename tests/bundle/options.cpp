#include "tests/bundle/options.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "support/text.h"

namespace heddle::bundle {
namespace {

enum class Least { zero, above_zero };

double number_in(const std::string& option, const std::string& text, Least least) {
  const double number = parse_number<double>(text).value_or(-1);
  require(least == Least::zero ? number >= 0 : number > 0,
          fmt::format("{}={} is not a number {}", option, text, least == Least::zero ? "of 0 or more" : "above 0"));
  return number;
}

void require_step(const std::string& name, const Words& step_names) {
  require(std::ranges::count(step_names, name) > 0,
          fmt::format("'{}' is not one of the steps: {}", name, fmt::join(step_names, ", ")));
}

void add_limit(Options& options, const std::string& text, const Words& step_names) {
  const std::size_t colon = text.find(':');
  const std::string step = colon == std::string::npos ? "" : text.substr(0, colon);
  if (colon != std::string::npos) require_step(step, step_names);
  options.limits[step] = Seconds(number_in("--time-limit", text.substr(colon + 1), Least::above_zero));
}

template <class Value>
CLI::Option* add_number(CLI::App& app, const std::string& name, Value& value, Least least, const std::string& help) {
  const auto set = [name, &value, least](const std::string& text) { value = Value(number_in(name, text, least)); };
  return app.add_option_function<std::string>(name, set, help)->take_last();
}

}  // namespace

std::optional<Options> parse_options(std::span<char*> arguments, const Words& step_names) {
  Options options;
  Words limits;
  CLI::App app("Tests Heddle on this host's GPU, and races it against NVIDIA's driver.", "heddle-gpu-bundle");
  app.footer(fmt::format("Options that start with --gtest_ go to the tests.\nSteps: {}", fmt::join(step_names, " ")));
  app.add_option("--steps", options.steps, "Take only these steps")->delimiter(',')->type_name("NAME,...");
  app.add_option("--time-limit", limits, "For each step, or for one")->delimiter(',')->type_name("[STEP:]SECONDS");
  add_number(app, "--total-time", options.total_limit, Least::above_zero, "For all the steps")->type_name("SECONDS");
  app.add_option("--results", options.results, "Keep log.txt and results.json here")->type_name("FOLDER");
  app.add_option("--driver", options.driver, "Take NVIDIA's libraries from here")->type_name("FOLDER");
  app.add_option("--workload", options.workloads, "Race only these workloads")->delimiter(',')->type_name("NAME");
  add_number(app, "--scale", options.scale, Least::above_zero, "Of the workloads' sizes (4)")->type_name("FACTOR");
  add_number(app, "--seconds", options.seconds, Least::zero, "Of a workload's timed runs (0.5)")->type_name("SECONDS");
  add_number(app, "--target", options.target, Least::zero, "The mean that each race must reach")->type_name("RATIO");

  Words reversed;  // As CLI11 takes them.
  for (const std::string argument : arguments)
    argument.starts_with("--gtest_") ? options.for_tests.push_back(argument) : reversed.push_back(argument);
  std::ranges::reverse(reversed);
  try {
    app.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", app.help());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw std::runtime_error(fmt::format("{}; see --help", error.what()));
  }
  for (const std::string& step : options.steps) require_step(step, step_names);
  for (const std::string& limit : limits) add_limit(options, limit, step_names);
  for (std::string& name : options.workloads) name = fs::path(name).stem();
  return options;
}

}  // namespace heddle::bundle
