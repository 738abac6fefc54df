#include "tests/differential/subject.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <set>
#include <sstream>

#include "commands/memory_work.h"
#include "platform/hardware.h"
#include "platform/platform.h"
#include "support/file_contents.h"
#include "tests/differential/child.h"
#include "tests/differential/modes.h"
#include "tests/rigs/launches.h"
#include "tests/rigs/queue.h"

namespace heddle::differential {
namespace {

using namespace std::chrono_literals;

constexpr auto time_to_compile = 60s;
constexpr auto time_to_run = 3s;
constexpr auto time_to_run_on_gpus = 20s;  // PTX is made then, and interpreted.
// The tuner makes one change at a launch, and a race takes several.
constexpr unsigned most_tuning_rounds = 16;
constexpr std::size_t most_tuned_runners = 4;
// Sanitizers and LLVM exit with small numbers.
constexpr int wrong_code = 100;
constexpr int error_code = 101;

void configure(const Mode& mode, const std::filesystem::path& trace) {
  const auto set = [](const char* name, const char* value) { setenv(name, value, 1); };
  set("HEDDLE_CACHE", "0");
  set("HEDDLE_LOG", "warn");
  set("HEDDLE_CPUS", "3");
  set("HEDDLE_TILE", mode.tests(Mechanism::tiles) ? "always" : "never");
  set("HEDDLE_SPLIT", mode.tests(Mechanism::pieces) ? "always" : "never");
  set("HEDDLE_DEVICES", !mode.uses_gpus() ? "cpu" : mode.tests(Mechanism::pieces) ? "machine" : "cuda");
  set("HEDDLE_TRACE", trace.c_str());
  set("STANDIN_GPUS", mode.tests(Mechanism::pieces) ? "2" : "1");
  set("STANDIN_LOG", "1");
  // Once it is loaded, it is what the name libcuda.so.1 finds.
  if (mode.uses_gpus() && !dlopen(HEDDLE_STANDIN, RTLD_NOW)) throw std::runtime_error(dlerror());
}

std::shared_ptr<compiler::Executable> build(const std::string& source, const compiler::Configuration& configuration) {
  static const std::string prelude = contents_of(HEDDLE_DIFFERENTIAL_FOLDER "/prelude.cl");
  const auto compiler = compiler::open_compiler(configuration);
  const auto compiled =
      compiler->compile(prelude + "#line 2\n" + source, "-w -cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt", {});
  if (compiled.outcome != compiler::Outcome::success) throw compiler::Error(compiled.log);
  const auto loaded = compiler->load(compiled.product);
  if (loaded.outcome != compiler::Outcome::success) throw compiler::Error(loaded.log);
  return loaded.product;
}

// Between pages that cannot be touched. It lasts as long as the child.
Ref<runtime::Handle> guarded_copy(const std::string& contents, std::size_t misalignment) {
  constexpr std::size_t guard_bytes = 1 << 20;
  const std::size_t bytes = misalignment + contents.size();
  void* all = mmap(nullptr, bytes + 2 * guard_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::byte* start = static_cast<std::byte*>(all) + guard_bytes;
  if (all == MAP_FAILED || mprotect(start, bytes, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  std::memcpy(start + misalignment, contents.data(), contents.size());
  return runtime::Handle::wrap({start + misalignment, contents.size()});
}

class Subject {
 public:
  Subject(const Case& test, const Mode& mode)
      : setup_(test.setup),
        mode_(mode),
        program_(platform::make_program(build(test.source, {.simd = mode.simd,
                                                            .dump_folder = settings().dump_folder,
                                                            .tuning_patience = is_tuned() ? 0 : 1e6,
                                                            .always_vectorise = mode.always_vectorise}))) {}

  // All launches are queued before the first starts, so that they can form a chain.
  Buffers run_launches(Buffers buffers) {
    limit_time(time_to_compile);
    std::vector<Ref<runtime::Handle>> handles;
    for (const std::string& buffer : buffers) handles.push_back(guarded_copy(buffer, setup_.misalignment));
    const TestQueue queue = TestQueue(platform::runtime(), platform::devices().at(0).workers);
    const Ref<runtime::Task> event = runtime::Task::make_user_event();
    queue.barrier(std::array<runtime::Task*, 1>{event.get()});
    std::vector<Ref<runtime::Task>> tasks;
    for (const Launch& launch : setup_.launches) {
      const std::vector<commands::Argument> arguments = arguments_of(launch, handles);
      if (!mode_.uses_gpus() && tasks.empty()) observe_code(arguments);
      tasks.push_back(queue.submit(commands::launch_of(*program_, range(), arguments)));
    }
    for (std::size_t buffer = 0; buffer < buffer_count; ++buffer)
      tasks.push_back(queue.submit(
          commands::copy({*handles[buffer], 0}, runtime::Location(buffers[buffer].data()), buffers[buffer].size())));

    limit_time(mode_.uses_gpus() ? time_to_run_on_gpus : time_to_run);
    platform::runtime().complete(*event);
    for (const Ref<runtime::Task>& task : tasks)
      if (platform::runtime().wait(*task) == runtime::State::failed) throw std::runtime_error(task->failure().message);
    return buffers;
  }

  bool wants_another_round(unsigned rounds) const {
    return is_tuned() && rounds < most_tuning_rounds && runners_.size() < most_tuned_runners;
  }

  void print_mechanisms(const std::filesystem::path& trace) {
    const std::string events = contents_of(trace);
    const std::vector<runtime::WorkerStatistics> nodes = platform::runtime().pipeline().statistics();
    note(Mechanism::tiles, events.find(R"("tile":true)") != std::string::npos);
    note(Mechanism::pieces, events.find(R"("remark":"split)") != std::string::npos);
    note(Mechanism::gpu, std::any_of(nodes.begin() + 1, nodes.end(), [](const auto& node) { return node.tasks != 0; }));
    note(Mechanism::race, runners_.size() > 1);
    for (const Mechanism mechanism : seen_) fmt::print("seen: {}\n", name_of(mechanism));
  }

 private:
  bool is_tuned() const { return mode_.tests(Mechanism::race); }
  commands::NdRange range() const { return {setup_.global, setup_.local, setup_.offset}; }

  void note(Mechanism mechanism, bool is_seen) {
    if (is_seen && mode_.tests(mechanism)) seen_.insert(mechanism);
  }

  std::vector<commands::Argument> arguments_of(const Launch& launch, std::span<Ref<runtime::Handle>> handles) const {
    std::vector<commands::Argument> arguments;
    for (std::size_t argument = 0; argument < buffer_count; ++argument) {
      runtime::Handle& handle = *handles[launch.buffer_for(argument)];
      arguments.emplace_back(runtime::Slice{{handle, 0}, handle.size()});
    }
    for (const std::int64_t scalar : setup_.scalars(launch)) arguments.emplace_back(scalar);
    return arguments;
  }

  // Code that has constants does not serve other scalars. Later, only a race gives the same launch another runner.
  void observe_code(std::vector<commands::Argument> arguments) {
    compiler::Executable& executable = program_->executable();
    const compiler::CpuCode code = executable.cpu_code({}, commands::launch_of(*program_, range(), arguments)->block());
    runners_.insert(code.entry.runner);
    note(code.entry.part_items > 1 ? Mechanism::packs : Mechanism::one_at_a_time, true);
    for (commands::Argument& argument : arguments)
      if (auto* scalar = std::get_if<std::int64_t>(&argument)) ++*scalar;
    note(Mechanism::constants,
         !executable.has_cpu_code({}, commands::launch_of(*program_, range(), arguments)->block()));
  }

  const Setup& setup_;
  const Mode& mode_;
  Ref<commands::Program> program_;
  std::set<const compiler::CpuRunner*> runners_;  // Of the first launch.
  std::set<Mechanism> seen_;
};

int run_and_compare(const Case& test, const Buffers& initial, const Buffers& expected,
                    const std::filesystem::path& trace) try {
  const Mode mode = modes_named(test.setup.mode).front();
  configure(mode, trace);
  limit_time(time_to_compile);
  Subject subject(test, mode);
  unsigned rounds = 0;
  do {
    if (const std::optional<std::string> wrong = difference(test.setup, subject.run_launches(initial), expected)) {
      fmt::print("{}", *wrong);
      return wrong_code;
    }
  } while (subject.wants_another_round(++rounds));
  subject.print_mechanisms(trace);
  return 0;
} catch (const std::exception& error) {
  fmt::print("{}", error.what());
  return error_code;
}

Outcome outcome_of(const Ending& ending) {
  if (ending.ran_out_of_time()) return Outcome::hang;
  switch (WIFEXITED(ending.status) ? WEXITSTATUS(ending.status) : -1) {
    case 0: return Outcome::agrees;
    case wrong_code: return Outcome::wrong;
    case error_code: return Outcome::error;
    default: return Outcome::crash;
  }
}

}  // namespace

Verdict run_subject(const Case& test, const Buffers& initial, const Buffers& expected,
                    const std::filesystem::path& folder) {
  // Children then start with the compiler's library loaded. Building reads no settings.
  static const auto first_program = build("kernel void k(global int* p) { *p = clz(*p); }", {});
  const Ending ending =
      run_in_child(folder / "log", [&] { return run_and_compare(test, initial, expected, folder / "trace.json"); });
  Verdict verdict{outcome_of(ending)};
  std::istringstream lines(ending.output);
  constexpr std::string_view seen = "seen: ";
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(seen))
      verdict.seen.push_back(line.substr(seen.size()));
    else
      verdict.message += (verdict.message.empty() ? "" : "\n") + line;
  }
  return verdict;
}

}  // namespace heddle::differential
