// The heddle command's options. Only this file includes CLI11, which is slow to compile.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <span>

#include "cli/commands.h"
#include "cli/installation.h"
#include "cli/run.h"
#include "platform/devices.h"
#include "support/log.h"
#include "support/modules.h"
#include "support/text.h"

namespace heddle::cli {
namespace {

constexpr int usage_status = 2;

struct Invocation {
  std::span<char*> words;
  int status = 0;

  // Those of the command's last, positional option, as they were given: CLI11 would take "[a,b]" apart.
  std::vector<std::string> words_of(const CLI::App& command, const CLI::Option* last) const {
    return {words.end() - std::ranges::count(command.parse_order(), last), words.end()};
  }
};

// CLI11 by itself would read 010 as 8, and let NaN pass for a number in any range.
template <class Number>
CLI::Validator number_from(Number least, Number most) {
  const auto check = [=](std::string& text) {
    const std::optional<Number> value = parse_number<Number>(text);
    if (!value || *value < least || *value > most)
      return fmt::format("'{}' is not a {}number from {} to {}", text, std::is_integral_v<Number> ? "whole " : "",
                         least, most);
    text = fmt::format("{}", *value);
    return std::string();
  };
  return {check, ""};
}

void add_run(CLI::App& app, Invocation& invocation) {
  static RunOptions options;
  CLI::App* command = app.add_subcommand("run", "Run an OpenCL program on Heddle")->positionals_at_end();
  command->add_option("--trace", options.trace, "Write a trace that Perfetto opens")->type_name("FILE");
  command->add_option("--graph", options.graph, "Write the task graph for Graphviz")->type_name("FILE");
  command->add_flag("--check", options.check, "Find races, uninitialised reads and stray accesses in kernels");
  command->add_flag("--stats", options.stats, "At exit, print each kernel's time, placement and transfers");
  command->add_option("--device-type", options.device_type, "The type that the device reports to the program")
      ->transform(CLI::IsMember({"auto", "asked", "cpu", "gpu", "accelerator"}, CLI::ignore_case));
  CLI::Option* hosts = command->add_option("--hosts", options.hosts.list, "Also use these hosts, by mpirun: a,b,c");
  command->add_option("--hostfile", options.hosts.file, "Also use the hosts in this file, one a line")->excludes(hosts);
  const auto* program = command->add_option("PROGRAM", options.command, "The program and its arguments")->required();
  command->callback([command, program, &invocation] {
    options.command = invocation.words_of(*command, program);
    invocation.status = run(options);
  });
}

CLI::App* add_report(CLI::App& app, const char* name, const char* description, bool& json) {
  CLI::App* command = app.add_subcommand(name, description);
  command->add_flag("--json", json, "Print JSON");
  return command;
}

void add_info(CLI::App& app, int& status) {
  static bool json = false;
  add_report(app, "info", "Show the workers, links and settings, and find what is wrong with the installation", json)
      ->callback([&status] { status = info(json); });
}

void add_compile(CLI::App& app, int& status) {
  static CompileOptions options;
  CLI::App* command =
      add_report(app, "compile", "Show a file's diagnostics, vectorisation, accesses and code", options.json);
  command->add_option("FILE", options.file, "OpenCL C, or SPIR-V if it ends in .spv")->required();
  command->add_option("--options", options.build_options, "Those of clBuildProgram: --options='-D N=4'");
  command->add_option("--kernel", options.kernel, "Only this kernel")->type_name("NAME");
  const auto add_sizes = [&](const char* name, std::vector<std::uint64_t>& sizes, std::uint64_t most,
                             const char* text) {
    command->add_option(name, sizes, text)->delimiter(',')->expected(1, 3)->allow_extra_args(false);
    command->get_option(name)->type_name("X[,Y[,Z]]")->transform(number_from(std::uint64_t{1}, most));
  };
  add_sizes("--global", options.global, std::uint64_t{1} << 40, "The global size to assume; by default 1024");
  add_sizes("--local", options.local, platform::cpu_group_limits.items,
            "The local size to assume; by default up to 64");
  command->add_option("--arg", options.arguments, "An integer argument; by default the first global size")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command->add_flag("--asm", options.assembly, "Show the CPU's code, by objdump");
  command->add_flag("--ptx", options.ptx, "Show a GPU's code");
  command->callback([&status] { status = compile(options); });
}

void add_bench(CLI::App& app, int& status) {
  static BenchOptions options;
  CLI::App* command =
      add_report(app, "bench", "Race Heddle against the installed platforms, and compare results", options.json);
  command->add_option("WORKLOAD", options.workloads, "Files, workloads or sets, such as kernels; by default all");
  command->add_option("--scale", options.scale, "Multiply the workloads' sizes")->transform(number_from(1e-3, 1e3));
  command->add_flag("--cores", options.wants_curve, "Also time Heddle on 1, 2, 4 and more of the cores");
  command->add_option("--html", options.html, "Also write a page of charts")->type_name("FILE");
  command->callback([&status] { status = bench(options); });
}

void add_conformance(CLI::App& app, int& status) {
  static ConformanceOptions options;
  CLI::App* command = add_report(app, "conformance", "Run Heddle's OpenCL tests on any platform", options.json);
  command->add_option("--platform", options.platform, "Part of its name; by default Heddle")->type_name("NAME");
  command->add_option("--filter", options.filter, "Only the tests that match: 'Buffers.*'")->type_name("PATTERN");
  command->add_option("--junit", options.junit, "Also write JUnit XML")->type_name("FILE");
  command->callback([&status] { status = conformance(options); });
}

void add_cache(CLI::App& app, int& status) {
  static bool json = false;
  static bool clear = false;
  CLI::App* command = add_report(app, "cache", "Show the compiled code and the models that are kept on disk", json);
  command->add_flag("--clear", clear, "Delete them first");
  command->callback([&status] { status = cache(clear, json); });
}

}  // namespace
}  // namespace heddle::cli

int main(int count, char** arguments) try {
  using namespace heddle::cli;
  CLI::App app("Heddle, an OpenCL platform that schedules on the whole machine", "heddle");
  app.set_version_flag("--version", "heddle " HEDDLE_VERSION);
  app.require_subcommand(0, 1);
  Invocation invocation{{arguments, arguments + count}};
  add_run(app, invocation);
  for (const auto add : {add_info, add_compile, add_bench, add_conformance, add_cache}) add(app, invocation.status);
  heddle::set_module_folder(library_folder().c_str());
  try {
    app.parse(count, arguments);
    if (app.get_subcommands().empty()) throw CLI::CallForHelp();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : usage_status;
  }
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot write the output");
  return invocation.status;
} catch (const std::exception& error) {
  heddle::print_message(error.what());
  return 1;
}
