#include "platform/platform.h"

#include <fmt/format.h>
#include <pthread.h>

#include <cstdlib>

#include "commands/tiling/tiler.h"
#include "cpu/pool.h"
#include "cuda/gpus.h"
#include "mpi/cluster.h"
#include "platform/hardware.h"
#include "runtime/models/model_file.h"
#include "support/log.h"

namespace heddle::platform {
namespace {

using runtime::Runtime;

std::atomic<Runtime*> started_runtime = nullptr;
bool is_forked_child = false;

// With the CPU alone nothing is placed, and nothing kept.
std::optional<std::filesystem::path> model_file() {
  if (hardware().nodes() == 1 || settings().cache_folder.empty()) return std::nullopt;
  return std::filesystem::path(settings().cache_folder) / "models.json";
}

runtime::Models& models() {
  static runtime::Models* const learned = [] {
    std::vector<std::string> processors{hardware().cpu.model};
    for (const runtime::Accelerator& accelerator : hardware().accelerators)
      processors.push_back(accelerator.description.model);
    auto* made = new runtime::Models(processors);
    if (const auto file = model_file()) made->recall(runtime::read_models(*file));
    return made;
  }();
  return *learned;
}

// Again in a forked child, where the parent's may be locked, and holds what the parent will write.
void start_tracer() {
  if (!settings().stats && settings().trace_file.empty() && settings().graph_file.empty()) return;
  static const auto* const options = [] {
    const auto fixed = [](const std::string& file) { return file.empty() ? "" : std::filesystem::absolute(file); };
    auto* made = new runtime::Tracer::Options{fixed(settings().trace_file), fixed(settings().graph_file)};
    for (std::uint32_t node = 0; node < hardware().nodes(); ++node)
      made->nodes.push_back(worker_name(runtime::NodeId{node}));
    return made;
  }();
  runtime::tracer = new runtime::Tracer(*options);
}

runtime::Setup setup() {
  runtime::Machine machine{.accelerators = hardware().accelerators,
                           .policy = &policy(),
                           .splitting = settings().splitting,
                           .models = &models()};
  mpi::add_cluster_policies(machine, hardware().links, hardware().bytes_for_buffers());
  return {[](runtime::CpuListener& listener) { return std::make_unique<cpu::Pool>(listener, hardware().cpu); },
          std::move(machine), std::make_unique<commands::Tiler>(settings().tiling),
          std::make_unique<runtime::ThreadExecutor>([](runtime::NodeId node) { hardware().bind_thread_near(node); })};
}

runtime::Pipeline& pipeline() { return started_runtime.load()->pipeline(); }

Runtime* start_runtime() {
  if (const std::optional<std::string> complaint = complaint_about_policy()) print_message(*complaint);
  start_tracer();
  if (runtime::tracer) runtime::tracer->open_files();
  started_runtime = new Runtime(setup());
  pthread_atfork([] { pipeline().before_fork(); }, [] { pipeline().after_fork_in_parent(); },
                 [] {
                   is_forked_child = true;
                   start_tracer();
                   pipeline().after_fork_in_child();
                 });
  // After cuInit, and so run before the driver's own handler. That frees the GPUs' memory, so what only they hold is
  // brought home first, and the tasks of later exit handlers run on the CPU.
  std::atexit([] {
    if (!pipeline().is_abandoned()) pipeline().dispatcher().shut_down(std::chrono::seconds(3));
    if (const auto file = model_file(); file && !is_forked_child) runtime::save_models(*file, models().learned());
  });
  return started_runtime;
}

// Runs after the program's exit handlers, so their tasks count too.
[[gnu::destructor]] void report_at_exit() {
  if (runtime::tracer) runtime::tracer->flush();
  if (!started_runtime || is_forked_child || !settings().stats) return;
  for (const std::string& line : runtime::tracer->summary()) print_message(line);
  std::uint32_t node = 0;
  std::uint64_t moved = 0;
  for (const auto& [tasks, bytes_in, bytes_out, bytes_from_peers, bytes_evacuated] : pipeline().statistics()) {
    std::string line = fmt::format("{}: {} tasks", worker_name(runtime::NodeId{node}), tasks);
    if (node++ != 0) line += fmt::format(", {} bytes in, {} bytes out", bytes_in, bytes_out);
    if (bytes_from_peers != 0) line += fmt::format(", {} bytes from peers", bytes_from_peers);
    if (bytes_evacuated != 0) line += fmt::format(" (and {} saved at exit)", bytes_evacuated);
    print_message(line);
    moved += bytes_in + bytes_out + bytes_from_peers;
  }
  print_message(fmt::format("{} bytes moved between memory nodes", moved));
}

}  // namespace

Runtime& runtime() {
  static Runtime* const made = start_runtime();
  return *made;
}

Ref<commands::Program> make_program(std::shared_ptr<compiler::Executable> executable, const compiler::Unit* unit) {
  const commands::Target target{hardware().nodes(), hardware().cpu.cores, hardware().gpus, &models(),
                                settings().check == Check::footprints};
  const bool travels = unit && hardware().links.nodes().any();
  return make_ref<commands::Program>(std::move(executable), target,
                                     travels ? std::make_shared<runtime::PortableProgram>(*unit) : nullptr);
}

std::shared_ptr<runtime::Timings> timings(std::string_view key) { return models().timings(key); }

Ref<runtime::Task> submit_alone(runtime::WorkPtr work) {
  const auto queue =
      make_ref<runtime::Queue>(runtime::WorkerSet{{}, {0, hardware().cpu.cores}}, runtime::QueueOptions{});
  return runtime().submit(*queue, std::move(work));
}

void let_other_hosts_keep(runtime::Handle& handle) {
  if (hardware().links.nodes().none()) return;
  handle.let_go_of_host();
  if (handle.starts_undefined() || !handle.owns_host()) return;
  const auto first_use = make_ref<runtime::Work>();
  first_use->add_access({{handle, 0}, handle.size()}, runtime::Mode::read);
  runtime().wait(*submit_alone(first_use));
}

std::shared_ptr<const void> pin_for_gpus(runtime::Handle& handle) {
  constexpr std::size_t least_worth_pinning = 64 << 10;
  if (hardware().gpus.none() || handle.size() < least_worth_pinning) return nullptr;
  handle.hold_host();
  return cuda::make_pinnable({handle.host(), handle.size()});
}

const runtime::Policy& policy() {
  const runtime::Policy* named = runtime::policy_named(settings().scheduler);
  return named ? *named : runtime::policies().front();
}

std::optional<std::string> complaint_about_policy() {
  if (settings().scheduler.empty() || policy().name == settings().scheduler) return std::nullopt;
  std::vector<std::string_view> names;
  for (const runtime::Policy& known : runtime::policies()) names.push_back(known.name);
  return unknown_value("HEDDLE_SCHEDULER", settings().scheduler, names);
}

}  // namespace heddle::platform
