#include "tests/simulation/simulator.h"

#include <stdexcept>

#include "runtime/stream.h"
#include "tests/simulation/hardware.h"

namespace heddle::simulation {
namespace {

using namespace runtime;
using namespace std::chrono_literals;

constexpr Duration submission_time = 2us;

struct Run {
  const Machine& machine;
  const Job& job;
  Models& models;
  std::minstd_rand& noise;
  std::vector<Ref<Handle>> buffers;
};

class StepWork final : public Work {
 public:
  StepWork(const Run& run, const Step& step, Range slabs)
      : run_(run),
        step_(step),
        timings_(run.models.timings(step.kernel)),
        share_(static_cast<double>(slabs.size()) / static_cast<double>(step.slabs)) {
    for (const Use& use : step.uses) {
      Handle& buffer = *run.buffers[use.buffer.index()];
      const std::uint64_t slab_bytes = buffer.size() / step.slabs;
      const std::uint64_t begin = slabs.begin * slab_bytes - std::min(slabs.begin * slab_bytes, use.halo_bytes);
      add_access({{buffer, begin}, std::min(buffer.size(), slabs.end * slab_bytes + use.halo_bytes) - begin}, use.mode);
    }
    if (!step.kernel.empty()) affinity = Affinity::compute;
    priority = step.priority;
    if (run.job.has_one_core_tasks) max_cores = 1;
  }

  std::uint64_t slabs() const override { return step_.slabs; }
  WorkPtr piece(Range slabs) const override { return std::make_unique<StepWork>(run_, step_, slabs); }

  std::optional<Duration> expected_on(NodeId node) const override {
    return step_.kernel.empty() ? 0s : timings_->expected(node, size());
  }

  CpuPlan plan_for_cpu() override {
    return {.parts = step_.kernel.empty() ? 0 : cores(), .expected = real_time(host_node) * cores()};
  }
  void finish_on_cpu(Duration one_core_time) override { timings_->observe(host_node, size(), one_core_time); }

  void issue(const Stream& stream) override {
    static_cast<VirtualGpu&>(stream.device()).launch(real_time(stream.node()));
  }
  void finish_on_accelerator(const Stream& stream, Duration time) override {
    timings_->observe(stream.node(), size(), time);
  }

 private:
  std::uint32_t cores() const { return std::min(max_cores, run_.machine.cores); }
  Size size() const { return {.amount = share_ * std::max(step_.flops, step_.bytes)}; }

  Duration real_time(NodeId node) const {
    const double noise = 0.97 + 0.06 * static_cast<double>(run_.noise() % 1001) / 1000;
    return nanoseconds(static_cast<double>(run_time(run_.machine, step_, node, cores()).count()) * share_ * noise);
  }

  const Run& run_;
  const Step& step_;
  std::shared_ptr<Timings> timings_;
  double share_;
};

std::vector<std::string> processors_of(const Machine& machine) {
  std::vector<std::string> names{"CPU"};
  for (const Gpu& gpu : machine.gpus) names.push_back(gpu.name);
  return names;
}

}  // namespace

Simulator::Simulator(Machine machine, const Options& options)
    : machine_(std::move(machine)), options_(options), models_(processors_of(machine_)), noise_(options.seed) {}

Outcome Simulator::run(const Job& job, NodeSet nodes) {
  Timeline timeline;
  Home home;
  Offload offload{
      .policy = options_.policy, .splitting = options_.splitting, .models = &models_, .lanes = virtual_lanes(timeline)};
  for (const Gpu& gpu : machine_.gpus)
    offload.accelerators.push_back(std::make_unique<VirtualGpu>(timeline, machine_, gpu, home));
  Runtime runtime([&](Runtime& owner) { return virtual_cores(timeline, owner, machine_.cores); }, std::move(offload));

  Run run{machine_, job, models_, noise_};
  std::uintptr_t address = 1;  // Nothing is ever read or written there.
  for (const std::uint64_t bytes : job.buffer_bytes)
    run.buffers.push_back(Handle::wrap({reinterpret_cast<std::byte*>(std::exchange(address, address + bytes)), bytes}));

  const NodeSet all_nodes = ~(NodeSet().set() << (machine_.gpus.size() + 1));
  const auto sequence =
      make_ref<Sequence>(runtime, WorkerSet{nodes & all_nodes, {0, machine_.cores}}, SequenceOptions{});
  std::vector<Ref<Task>> tasks;
  for (const Step& step : job.steps) {
    timeline.run_until(timeline.now() + submission_time);
    tasks.push_back(sequence->submit(std::make_unique<StepWork>(run, step, Range{0, step.slabs})));
  }
  sequence->finish();

  Outcome outcome{timeline.now() - Time{}, runtime.statistics()};
  for (const Ref<Task>& task : tasks) {
    if (task->state() == State::failed) throw std::runtime_error(task->failure().message);
    outcome.nodes.push_back(task->node());
  }
  return outcome;
}

Outcome Simulator::run_once_learned(const Job& job) {
  run(job);
  run(job);
  return run(job);
}

}  // namespace heddle::simulation
