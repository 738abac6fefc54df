// Running one task of a type, by whichever implementation suits the worker that it is given to.
#include <cstring>

#include "support/arithmetic.h"
#include "tasks/driving.h"
#include "tasks/type.h"

namespace heddle::tasks {

using detail::Library;
using detail::Mode;
using runtime::host_node;
using runtime::NodeId;

// By the type's C++ function.
class TypedWork::FunctionOnCpu final : public runtime::CpuRun {
 public:
  explicit FunctionOnCpu(const TypedWork& work) : work_(work) {}

  runtime::CpuPlan plan() override {
    for (std::size_t index = 0; index < work_.slots.size(); ++index) scratch_bytes_ += scratch_for(index);
    const auto expected =
        work_.traits.may_block ? std::nullopt : work_.plan.type->function_times->pace(work_.plan.size.amount);
    return {.parts = 1, .scratch_bytes = scratch_bytes_, .expected = expected, .needs_core = true};
  }

  void run(Range /*parts*/, runtime::Core core) override {
    RunningTask running(Library::get().workers[core.index], *work_.task_);
    if (scratch_bytes_ == 0) return running.call(work_.plan.type->on_cpu, nullptr, work_.slots.data());
    SmallVector<detail::Slot, 4> slots = work_.slots;
    for (std::size_t index = 0; index < slots.size(); ++index)
      if (work_.mode_of(index) == Mode::scratch)
        slots[index].address = std::exchange(core.scratch, core.scratch + scratch_for(index));
    running.call(work_.plan.type->on_cpu, nullptr, slots.data());
  }

  void learn(Duration time, bool /*was_weighed*/) override { work_.observe(false, host_node, time); }

 private:
  std::size_t scratch_for(std::size_t index) const {
    return work_.mode_of(index) == Mode::scratch ? round_up(work_.bytes_[index].count, runtime::HostBlock::alignment)
                                                 : 0;
  }

  const TypedWork& work_;
  std::size_t scratch_bytes_ = 0;
};

// By its kernel.
class TypedWork::KernelOnCpu final : public runtime::CpuRun {
 public:
  explicit KernelOnCpu(const TypedWork& work)
      : work_(work), launch_(work.make_launch(true)), run_(launch_ ? launch_->on_cpu() : nullptr) {}

  runtime::CpuPlan plan() override { return run_ ? run_->plan() : runtime::CpuPlan{.expected = Duration{}}; }
  void run(Range parts, runtime::Core core) override { run_->run(parts, core); }
  void finish() override {
    if (run_) run_->finish();
  }
  void learn(Duration time, bool /*was_weighed*/) override {
    if (run_) run_->learn(time, false);
    work_.observe(true, host_node, time);
  }

 private:
  const TypedWork& work_;
  const runtime::WorkPtr launch_;
  const std::unique_ptr<runtime::CpuRun> run_;
};

// By its kernel, if that is preferred and loads, and otherwise by its CUDA function.
class TypedWork::OnGpu final : public runtime::DeviceRun {
 public:
  OnGpu(const TypedWork& work, NodeId node, const runtime::Accelerator& device) : work_(work) {
    if (!work.plan.prefers_kernel(node)) return;
    try {
      launch_ = work.make_launch(false);
      if (launch_) run_ = launch_->on_device(node, device);
      uses_kernel_ = true;
    } catch (const std::exception&) {
      if (launch_ && !launch_->suits(node)) work.plan.type->kernel->rule_out_gpus();
      if (!work.plan.function_nodes[node.index()]) throw;
    }
  }

  void issue(const runtime::DeviceView& device) override {
    if (uses_kernel_ && !run_) return;
    auto& stream = static_cast<cuda::SharedStream&>(device.stream);
    issue_on(device.node, stream, [&] {
      if (run_) return run_->issue(device);
      SmallVector<detail::Slot, 4> slots = work_.slots;
      for (std::size_t index = 0; index < slots.size(); ++index)
        if (const runtime::Slice slice = work_.slice_of(index); slice.start.handle())
          slots[index].address = slice.bytes == 0 ? nullptr : reinterpret_cast<void*>(device.address(slice.start));
      RunningTask(Library::get().worker_of(device.node), *work_.task_)
          .call(work_.plan.type->on_cuda, reinterpret_cast<CudaStream>(stream.native()), slots.data());
    });
  }

  void finish(const runtime::DeviceView& device, Duration time) override {
    if (run_) run_->finish(device, time);
    work_.observe(uses_kernel_, device.node, time);
  }

 private:
  const TypedWork& work_;
  bool uses_kernel_ = false;
  runtime::WorkPtr launch_;
  std::unique_ptr<runtime::DeviceRun> run_;
};

// By the type's split function.
class TypedWork::SplitOnCpu final : public runtime::CpuRun {
 public:
  explicit SplitOnCpu(const TypedWork& work) : work_(work) { may_run_long = true; }

  runtime::CpuPlan plan() override { return {.parts = 1, .needs_core = true}; }
  void run(Range /*parts*/, runtime::Core core) override {
    Expansion(work_, *work_.bequest_).run(Library::get().workers[core.index]);
    if (work_.plan.nodes().none()) work_.plan.type->has_run = true;
  }

 private:
  const TypedWork& work_;
};

TypedWork::TypedWork(Plan its_plan, std::span<const detail::Argument> arguments)
    : plan(std::move(its_plan)),
      slots(plan.type->parameters.size()),
      bytes_(slots.size()),
      values_(plan.type->value_bytes, boost::container::default_init) {
  traits.priority = plan.priority;
  // Until one of its tasks has ended, nothing shows that they end without the submitter's help.
  traits.may_block = plan.type->may_block || !plan.type->has_run.load(std::memory_order_relaxed);
  void* next = values_.data();
  std::size_t room = values_.size();
  try {
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      const detail::Parameter& parameter = plan.type->parameters[index];
      if (parameter.mode != Mode::value) continue;
      void* value = std::align(parameter.element.alignment, parameter.element.bytes, next, room);
      if (parameter.move)
        parameter.move(arguments[index].value, value);
      else
        std::memcpy(value, arguments[index].value, parameter.element.bytes);
      slots[index].address = value;
      next = static_cast<std::byte*>(value) + parameter.element.bytes;
      room -= parameter.element.bytes;
    }
  } catch (...) {
    destroy_values();
    throw;
  }
}

TypedWork::~TypedWork() {
  // A value, or the type's functions, may hold the last handle to data that this task uses. It must not wait for that.
  const NoWaiting no_waiting;
  destroy_values();
  plan.type.reset();
  bequest_.reset();
}

void TypedWork::destroy_values() {
  for (std::size_t index = 0; index < slots.size(); ++index)
    if (const auto destroy = plan.type->parameters[index].destroy; destroy && slots[index].address)
      destroy(slots[index].address);
}

void TypedWork::make_recursive(std::span<const detail::Argument> arguments, const detail::Options& options) {
  bequest_ = std::make_unique<Bequest>(*plan.type, arguments, options);
  traits.is_recursive = true;
  traits.may_run_long = true;  // Its children may be of any type, even one that blocks.
}

Box TypedWork::box_at(std::size_t index, const detail::Geometry& whole) const {
  Box box{};
  std::uint64_t rest = bytes_[index].first;
  for (const std::size_t axis : {2U, 1U, 0U}) {
    if (whole.extent[axis] == 0) return {};
    const std::uint64_t begin = rest % whole.extent[axis];
    box[axis] = {begin, begin + slots[index].geometry.extent[axis]};
    rest /= whole.extent[axis];
  }
  return box;
}

void TypedWork::submit(Submission& submission, runtime::Task& task, Request&& request) {
  for (std::size_t index = 0; index < slots.size(); ++index) {
    const BoxAccess& use = request.uses[index];
    if (!use.root) continue;
    const runtime::Slice hull = use.root->hull(use.box);
    slots[index] = {hull.start.host(), use.root->geometry_of(use.box)};
    const auto& extent = use.root->geometry.extent;
    bytes_[index] = {use.root->home.handle, hull.bytes, use.root->id,
                     (use.box[0].begin * extent[1] + use.box[1].begin) * extent[2] + use.box[2].begin};
    if (bequest_) bequest_->arguments[index].loan = use.root->lend();
  }
  task_ = &task;
  request.nodes = plan.nodes();
  if (bequest_ && request.nodes.none()) request.nodes.set(host_node.index());
  request.cores = plan.cores;
  request.width = plan.kernel_nodes[host_node.index()] && plan.prefers_kernel(host_node) ? Library::get().cores : 1;
  request.is_typed = true;
  if (request.nodes != runtime::NodeSet(1))
    traits.affinity = request.nodes[host_node.index()] ? runtime::Affinity::compute : runtime::Affinity::device;
  if (!plan.kernel_nodes[host_node.index()]) traits.max_cores = 1;
  submission.add(task, *this, request);
}

void submit_step(Submission& submission, const Plan& plan, std::initializer_list<BoxAccess> uses,
                 bool runs_after_failure) {
  Ref<TypedWork> owned = make_ref<TypedWork>(plan, std::span<const detail::Argument>());
  TypedWork& work = *owned;
  const TaskRef task = runtime::Task::make(std::move(owned));
  work.submit(submission, *task, {.uses = uses, .runs_after_failure = runs_after_failure});
}

runtime::Slice TypedWork::slice_of(std::size_t index) const {
  if (!bytes_[index].handle) return {runtime::Location(nullptr), 0};
  runtime::Handle& handle = *bytes_[index].handle;
  return {{handle, static_cast<std::size_t>(static_cast<std::byte*>(slots[index].address) - handle.host())},
          bytes_[index].count};
}

runtime::WorkPtr TypedWork::make_launch(bool is_for_cpu) const {
  if (!plan.header) return {};
  std::vector<runtime::Slice> slices;
  std::vector<Ref<runtime::Handle>> scratch;  // Several cores share a launch, so it is none of theirs.
  for (std::size_t index = 0; index < slots.size(); ++index) {
    slices.push_back(slice_of(index));
    if (is_for_cpu && mode_of(index) == Mode::scratch)
      slices.back().start = {*scratch.emplace_back(runtime::Handle::allocate(bytes_[index].count)), 0};
  }
  return plan.type->kernel->launch(*plan.header, slots.data(), slices);
}

void TypedWork::observe(bool used_kernel, NodeId node, Duration time) const {
  detail::Type& type = *plan.type;
  (used_kernel ? type.kernel_times : type.function_times)->observe(node, plan.size, time);
  if (!type.has_run.load(std::memory_order_relaxed)) type.has_run = true;
}

std::optional<Duration> TypedWork::pace() const {
  return (plan.prefers_kernel(host_node) ? plan.type->kernel_times : plan.type->function_times)->pace(plan.size.amount);
}

std::unique_ptr<runtime::CpuRun> TypedWork::on_cpu() const {
  if (plan.prefers_kernel(host_node)) return std::make_unique<KernelOnCpu>(*this);
  return std::make_unique<FunctionOnCpu>(*this);
}

// The host is a last resort where it is not among its queue's workers.
std::unique_ptr<runtime::CpuRun> TypedWork::expand(const runtime::Load& load) const {
  const runtime::Job& job = task_->job();
  const std::size_t gpus = (plan.nodes() & job.workers->nodes).reset(host_node.index()).count();
  const bool uses_cores = suits(host_node) && (gpus == 0 || job.workers->nodes[host_node.index()]);
  if (plan.nodes().any() && !load.leaves_idle(uses_cores ? job.cores.count : 0, gpus)) return nullptr;
  return std::make_unique<SplitOnCpu>(*this);
}

std::unique_ptr<runtime::DeviceRun> TypedWork::on_device(NodeId node, const runtime::Accelerator& device) const {
  return std::make_unique<OnGpu>(*this, node, device);
}

}  // namespace heddle::tasks
