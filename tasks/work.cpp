// Running one task of a type, by whichever implementation suits the worker that it is given to.
#include <cstring>

#include "runtime/stream.h"
#include "support/arithmetic.h"
#include "tasks/driving.h"
#include "tasks/type.h"

namespace heddle::tasks {

using detail::Library;
using detail::Mode;
using runtime::host_node;
using runtime::NodeId;
using runtime::Stream;

TypedWork::TypedWork(Plan its_plan, std::span<const detail::Argument> arguments)
    : plan(std::move(its_plan)),
      slots(plan.type->parameters.size()),
      bytes_(slots.size()),
      values_(plan.type->value_bytes, boost::container::default_init) {
  priority = plan.priority;
  // Until one of its tasks has ended, nothing shows that they end without the submitter's help.
  may_block = plan.type->may_block || !plan.type->has_run.load(std::memory_order_relaxed);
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
}

void TypedWork::destroy_values() {
  for (std::size_t index = 0; index < slots.size(); ++index)
    if (const auto destroy = plan.type->parameters[index].destroy; destroy && slots[index].address)
      destroy(slots[index].address);
}

void TypedWork::submit(Submission& submission, runtime::Task& task, Request request) {
  for (std::size_t index = 0; index < slots.size(); ++index) {
    const Use& use = request.uses[index];
    if (!use.root) continue;
    const runtime::Slice hull = use.root->hull(use.box);
    slots[index] = {hull.start.host(), use.root->geometry_of(use.box)};
    bytes_[index] = {use.root->home.handle, hull.bytes};
  }
  task_ = &task;
  request.nodes = plan.nodes();
  request.cores = plan.cores;
  if (request.nodes != runtime::NodeSet(1)) affinity = Affinity::compute;
  if (!plan.kernel_nodes[host_node.index()]) max_cores = 1;
  submission.add(task, request);
}

void submit_step(Submission& submission, const Plan& plan, std::initializer_list<Use> uses, bool runs_after_failure) {
  auto owned = std::make_unique<TypedWork>(plan, std::span<const detail::Argument>());
  TypedWork& work = *owned;
  const TaskRef task = runtime::Graph::make_task(Library::get().linked.runtime(), std::move(owned));
  work.submit(submission, *task, {.uses = uses, .runs_after_failure = runs_after_failure});
}

runtime::Slice TypedWork::slice_of(std::size_t index) const {
  if (!bytes_[index].handle) return {runtime::Location(nullptr), 0};
  runtime::Handle& handle = *bytes_[index].handle;
  return {{handle, static_cast<std::size_t>(static_cast<std::byte*>(slots[index].address) - handle.host())},
          bytes_[index].count};
}

void TypedWork::make_launch(bool is_for_cpu) {
  uses_kernel_ = true;
  if (!plan.header) return;
  std::vector<runtime::Slice> slices;
  std::vector<Ref<runtime::Handle>> scratch;  // Several cores share a launch, so it is none of theirs.
  for (std::size_t index = 0; index < slots.size(); ++index) {
    slices.push_back(slice_of(index));
    if (is_for_cpu && mode_of(index) == Mode::scratch)
      slices.back().start = {*scratch.emplace_back(runtime::Handle::allocate(bytes_[index].count)), 0};
  }
  launch_ = plan.type->kernel->launch(*plan.header, slots.data(), slices);
  for (const Ref<runtime::Handle>& handle : scratch) launch_->keep_alive(handle);
}

void TypedWork::observe(NodeId node, Duration time) {
  detail::Type& type = *plan.type;
  (uses_kernel_ ? type.kernel_times : type.function_times)->observe(node, plan.size, time);
  if (!type.has_run.load(std::memory_order_relaxed)) type.has_run = true;
}

runtime::CpuPlan TypedWork::plan_for_cpu() {
  require(plan.nodes()[host_node.index()], "no usable worker can run task '{}'", plan.type->name);
  launch_.reset();
  uses_kernel_ = false;
  if (plan.prefers_kernel(host_node)) {
    make_launch(true);
    return launch_ ? launch_->plan_for_cpu() : runtime::CpuPlan{.expected = Duration{}};
  }
  needs_core = true;
  std::size_t scratch_bytes = 0;
  for (std::size_t index = 0; index < slots.size(); ++index)
    if (mode_of(index) == Mode::scratch) scratch_bytes += round_up(bytes_[index].count, runtime::HostBlock::alignment);
  return {1, scratch_bytes, may_block ? std::nullopt : plan.type->function_times->expected(host_node, plan.size)};
}

void TypedWork::run_parts(std::uint64_t first, std::uint64_t end, std::byte* scratch) {
  if (launch_) return launch_->run_parts(first, end, scratch);
  for (std::size_t index = 0; index < slots.size(); ++index)
    if (mode_of(index) == Mode::scratch)
      slots[index].address =
          std::exchange(scratch, scratch + round_up(bytes_[index].count, runtime::HostBlock::alignment));
  RunningTask(Library::get().workers[core], *task_).call(plan.type->on_cpu, nullptr, slots.data());
}

void TypedWork::finish_on_cpu(Duration time) {
  if (launch_) launch_->finish_on_cpu(time);
  observe(host_node, time);
}

void TypedWork::load(const Stream& stream) {
  launch_.reset();
  uses_kernel_ = false;
  if (!plan.prefers_kernel(stream.node())) return;
  try {
    make_launch(false);
    if (launch_) launch_->load(stream);
  } catch (const std::exception&) {
    if (launch_ && launch_->ruled_out()[stream.node().index()]) plan.type->kernel->rule_out_gpus();
    if (!plan.function_nodes[stream.node().index()]) throw;
    launch_.reset();
    uses_kernel_ = false;
  }
}

void TypedWork::issue(const Stream& stream) {
  if (uses_kernel_ && !launch_) return;
  issue_on(stream.node(), stream.device(), [&] {
    if (launch_) return launch_->issue(stream);
    SmallVector<detail::Slot, 4> on_device = slots;
    for (std::size_t index = 0; index < slots.size(); ++index)
      if (bytes_[index].handle)
        on_device[index].address =
            bytes_[index].count == 0 ? nullptr : reinterpret_cast<void*>(stream.address(slice_of(index).start));
    RunningTask(Library::get().worker_of(stream.node()), *task_)
        .call(plan.type->on_cuda, reinterpret_cast<CudaStream>(stream.device().native_stream()), on_device.data());
  });
}

void TypedWork::finish_on_accelerator(const Stream& stream, Duration time) {
  if (launch_) launch_->finish_on_accelerator(stream, time);
  observe(stream.node(), time);
}

}  // namespace heddle::tasks
