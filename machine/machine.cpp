// The process's runtime: the one place where the back ends are wired in.
#include "machine/machine.h"

#include <fmt/format.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>

#include "cpu/pool.h"
#include "machine/hardware.h"
#include "runtime/model_file.h"
#include "runtime/runtime.h"
#include "runtime/trace/tracer.h"
#include "support/log.h"
#include "support/settings.h"

namespace heddle::machine {
namespace {

using runtime::Runtime;

// Never destroyed: programs use it from their exit handlers, and may exit with work in flight.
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
    for (const cuda::GpuDescription& gpu : hardware().gpus) processors.push_back(gpu.name);
    for (const mpi::NodeDescription& node : hardware().remote_nodes) processors.push_back(node.model);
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

Runtime* start_runtime() {
  start_tracer();
  if (runtime::tracer) runtime::tracer->open_files();
  const auto bind_near_gpu = [](runtime::NodeId node) {
    if (node.index() < hardware().local_nodes())
      cpu::bind_thread_near(hardware().cpu, hardware().gpus[node.index() - 1].bus_id);
  };
  runtime::Offload offload{.policy = settings().scheduler,
                           .splitting = settings().splitting,
                           .models = &models(),
                           .lanes = std::make_unique<runtime::ThreadLanes>(bind_near_gpu)};
#if HEDDLE_WITH_CUDA
  for (const cuda::GpuDescription& gpu : hardware().gpus) offload.accelerators.push_back(cuda::open_gpu(gpu));
#endif
  for (std::size_t node = 0; node < hardware().remote_nodes.size(); ++node)
    offload.accelerators.push_back(hardware().hosts->open(node));
  if (!hardware().remote_nodes.empty()) offload.host_bytes = hardware().bytes_for_buffers();
  const auto make_pool = [](Runtime& runtime) { return std::make_unique<cpu::Pool>(runtime, hardware().cpu); };
  started_runtime = new Runtime(make_pool, std::move(offload));
  pthread_atfork([] { started_runtime.load()->before_fork(); }, [] { started_runtime.load()->after_fork_in_parent(); },
                 [] {
                   is_forked_child = true;
                   start_tracer();
                   started_runtime.load()->after_fork_in_child();
                 });
  // After cuInit, and so run before the driver's own handler.
  std::atexit([] {
    started_runtime.load()->retire_accelerators(std::chrono::seconds(3));
    if (const auto file = model_file(); file && !is_forked_child) runtime::save_models(*file, models().learned());
  });
  return started_runtime;
}

Runtime& process_runtime() {
  static Runtime* const runtime = start_runtime();
  return *runtime;
}

// Runs after the program's exit handlers, so their tasks count too.
[[gnu::destructor]] void report_at_exit() {
  if (runtime::tracer) runtime::tracer->flush();
  Runtime* runtime = started_runtime;
  if (!runtime || is_forked_child || !settings().stats) return;
  for (const std::string& line : runtime::tracer->summary()) print_message(line);
  std::uint32_t node = 0;
  std::uint64_t moved = 0;
  for (const auto& [tasks, bytes_in, bytes_out, bytes_from_peers, bytes_evacuated] : runtime->statistics()) {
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

Ref<runtime::Sequence> make_sequence(const runtime::WorkerSet& workers, runtime::SequenceOptions options) {
  return make_ref<runtime::Sequence>(process_runtime(), workers, options);
}

Ref<runtime::Gate> make_gate() { return make_ref<runtime::Gate>(process_runtime()); }

std::shared_ptr<runtime::Timings> timings(std::string_view key) { return models().timings(key); }

void let_other_hosts_keep(runtime::Handle& handle) {
  if (hardware().remote_nodes.empty()) return;
  handle.let_go_of_host();
  if (handle.starts_undefined() || !handle.owns_host()) return;
  auto first_use = std::make_unique<runtime::Work>();
  first_use->add_access({{handle, 0}, handle.size()}, runtime::Mode::read);
  make_sequence({{}, {0, hardware().cpu.cores}}, {})->submit(std::move(first_use))->wait();
}

std::string worker_name(runtime::NodeId node) {
  if (node.index() >= hardware().local_nodes())
    return hardware().remote_nodes[node.index() - hardware().local_nodes()].name;
  return node == runtime::host_node ? "cpu" : fmt::format("cuda{}", hardware().gpus[node.index() - 1].ordinal);
}

std::vector<runtime::WorkerStatistics> statistics() { return process_runtime().statistics(); }

}  // namespace heddle::machine
