#include "tests/simulation/simulator.h"

#include <stdexcept>

#include "mpi/cluster.h"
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

class StepCut final : public Cut {
 public:
  StepCut(const Run& run, const Step& step) : run_(run), step_(step) {}

  std::uint64_t slabs() const override { return step_.slabs; }
  std::string key() const override { return step_.kernel + '\0'; }
  WorkPtr piece(Range slabs) const override;

  Operands operands() const override {
    Operands operands;
    for (const BufferAccess& use : step_.uses) {
      Handle& buffer = *run_.buffers[use.buffer.index()];
      operands.push_back({{{buffer, 0}, buffer.size()}, use.mode != Mode::read});
    }
    return operands;
  }

  std::vector<OperandAccess> accesses(Range slabs) const override {
    std::vector<OperandAccess> found;
    for (const BufferAccess& use : step_.uses) {
      const std::uint64_t slab_bytes = run_.buffers[use.buffer.index()]->size() / step_.slabs;
      const std::uint64_t begin = slabs.begin * slab_bytes - std::min(slabs.begin * slab_bytes, use.halo_bytes);
      found.push_back(
          {static_cast<std::uint32_t>(found.size()), {begin, slabs.end * slab_bytes + use.halo_bytes}, use.mode});
    }
    return found;
  }

 private:
  const Run& run_;
  const Step& step_;
};

class StepWork final : public Work {
 public:
  StepWork(const Run& run, const Step& step, Range slabs)
      : run_(run),
        step_(step),
        timings_(run.models.timings(step.kernel)),
        share_(static_cast<double>(slabs.size()) / static_cast<double>(step.slabs)) {
    const AccessList accesses = StepCut(run, step).resolved_accesses(slabs);
    add_accesses({accesses.data(), accesses.size()});
    if (!step.kernel.empty()) traits.affinity = Affinity::compute;
    traits.priority = step.priority;
    if (run.job.has_one_core_tasks) traits.max_cores = 1;
  }

  std::optional<Duration> expected_on(NodeId node) const override {
    return step_.kernel.empty() ? 0s : timings_->expected(node, size());
  }
  std::unique_ptr<CpuRun> on_cpu() const override { return std::make_unique<OnCpu>(*this); }
  std::unique_ptr<DeviceRun> on_device(NodeId, const Accelerator&) const override {
    return std::make_unique<OnGpu>(*this);
  }
  std::shared_ptr<const Cut> cut(CutGoal) const override {
    return step_.slabs < 2 ? nullptr : std::make_shared<StepCut>(run_, step_);
  }

 private:
  // Virtual cores let its time pass, and run nothing.
  struct OnCpu final : CpuRun {
    explicit OnCpu(const StepWork& work) : work(work) {}

    CpuPlan plan() override {
      return {.parts = work.step_.kernel.empty() ? 0 : work.cores(),
              .expected = work.real_time(host_node) * work.cores()};
    }
    void run(Range, Core) override {}
    void learn(Duration one_core_time, bool) override { work.timings_->observe(host_node, work.size(), one_core_time); }

    const StepWork& work;
  };

  struct OnGpu final : DeviceRun {
    explicit OnGpu(const StepWork& work) : work(work) {}

    void issue(const DeviceView& device) override {
      VirtualKernel kernel(work.real_time(device.node));
      device.stream.launch(kernel, {});
    }
    void finish(const DeviceView& device, Duration time) override {
      work.timings_->observe(device.node, work.size(), time);
    }

    const StepWork& work;
  };

  std::uint32_t cores() const { return std::min(traits.max_cores, run_.machine.cores); }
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

WorkPtr StepCut::piece(Range slabs) const { return make_ref<StepWork>(run_, step_, slabs); }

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
  runtime::Machine described{
      .policy = policy_named(options_.policy), .splitting = options_.splitting, .models = &models_};
  mpi::Links links;
  for (const Gpu& gpu : machine_.gpus) {
    described.accelerators.push_back(VirtualGpu::make(timeline, machine_, gpu, home));
    if (gpu.remote) links.add(NodeId{static_cast<std::uint32_t>(described.accelerators.size())}, *gpu.remote);
  }
  mpi::add_cluster_policies(described, links, std::nullopt);
  Runtime runtime({[&](CpuListener& listener) { return virtual_cores(timeline, listener, machine_.cores); },
                   std::move(described), nullptr, virtual_executor(timeline)});

  Run run{machine_, job, models_, noise_};
  std::uintptr_t address = 1;  // Nothing is ever read or written there.
  for (const std::uint64_t bytes : job.buffer_bytes)
    run.buffers.push_back(Handle::wrap({reinterpret_cast<std::byte*>(std::exchange(address, address + bytes)), bytes}));

  const NodeSet all_nodes = ~(NodeSet().set() << (machine_.gpus.size() + 1));
  const auto queue = make_ref<Queue>(WorkerSet{nodes & all_nodes, {0, machine_.cores}}, QueueOptions{});
  std::vector<Ref<Task>> tasks;
  for (const Step& step : job.steps) {
    timeline.run_until(timeline.now() + submission_time);
    tasks.push_back(runtime.submit(*queue, make_ref<StepWork>(run, step, Range{0, step.slabs})));
  }
  runtime.finish(*queue);

  Outcome outcome{timeline.now() - Time{}, runtime.pipeline().statistics()};
  for (const Ref<Task>& task : tasks) {
    if (task->state() == State::failed) throw std::runtime_error(task->failure().message);
    outcome.nodes.push_back(task->ran_on());
  }
  return outcome;
}

Outcome Simulator::run_once_learned(const Job& job) {
  run(job);
  run(job);
  return run(job);
}

}  // namespace heddle::simulation
