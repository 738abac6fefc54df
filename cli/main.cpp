// The heddle command's options. Only this file includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <span>

#include "cli/run.h"
#include "support/log.h"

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

void add_run(CLI::App& app, Invocation& invocation) {
  static RunOptions options;
  CLI::App* command = app.add_subcommand("run", "Run an OpenCL program on Heddle")->positionals_at_end();
  command->add_flag("--check", options.check, "Fail kernels that access memory out of bounds or diverge at a barrier");
  command->add_flag("--stats", options.stats, "At exit, print each kernel's time, placement and transfers");
  CLI::Option* hosts = command->add_option("--hosts", options.hosts.list, "Also use these hosts, by mpirun: a,b,c");
  command->add_option("--hostfile", options.hosts.file, "Also use the hosts in this file, one a line")->excludes(hosts);
  const auto* program = command->add_option("PROGRAM", options.command, "The program and its arguments")->required();
  command->callback([command, program, &invocation] {
    options.command = invocation.words_of(*command, program);
    invocation.status = run(options);
  });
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
  try {
    app.parse(count, arguments);
    if (app.get_subcommands().empty()) throw CLI::CallForHelp();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : usage_status;
  }
  return invocation.status;
} catch (const std::exception& error) {
  heddle::print_message(error.what());
  return 1;
}
