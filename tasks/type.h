// A task type, and the work that one of its tasks is.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "commands/program.h"
#include "compiler/compiler.h"
#include "runtime/models/timings.h"
#include "runtime/work/work.h"
#include "tasks/expansion.h"
#include "tasks/root.h"
#include "tasks/submission.h"

namespace heddle::tasks {

// A type's implementation in OpenCL C.
class Kernel {
 public:
  // Refuses a kernel that does not fit the type's parameters.
  Kernel(const detail::Type& type, std::shared_ptr<detail::Program> program, std::string_view name,
         detail::RangeFunction range);

  bool fits_gpus() const { return fits_gpus_.load(std::memory_order_relaxed); }
  void rule_out_gpus() { fits_gpus_ = false; }

  // Calls the program's range function. Null if there are no work-items.
  std::shared_ptr<const compiler::LaunchHeader> header(const detail::Slot* slots) const;
  // Each slot's data is in the slice of the same index.
  runtime::WorkPtr launch(const compiler::LaunchHeader& header, const detail::Slot* slots,
                          std::span<const runtime::Slice> slices) const;

 private:
  const compiler::KernelInfo& info() const;

  const detail::Type& type_;
  std::shared_ptr<detail::Program> program_;
  compiler::KernelId id_;
  detail::RangeFunction range_;
  std::atomic<bool> fits_gpus_;
};

}  // namespace heddle::tasks

// Nothing but the atomics changes once it is sealed, at its first use.
class heddle::detail::Type {
 public:
  void seal();

  std::string name;
  std::vector<Parameter> parameters;
  Function on_cpu;
  Function on_cuda;
  std::unique_ptr<tasks::Kernel> kernel;
  SplitFunction split;
  Predicate is_divisible;  // Null if every task is.
  bool may_block = false;

  std::size_t value_bytes = 0;  // Enough for all its values, however they are aligned.
  std::shared_ptr<runtime::Timings> function_times;
  std::shared_ptr<runtime::Timings> kernel_times;
  std::atomic<bool> is_sealed = false;
  std::atomic<bool> has_run = false;
  std::atomic<bool> has_tried_other_layout = false;

 private:
  std::once_flag sealing_;
};

namespace heddle::tasks {

// Where and how one task may run.
struct Plan {
  Plan(std::shared_ptr<detail::Type> type, const detail::Options& options);

  runtime::NodeSet nodes() const { return function_nodes | kernel_nodes; }
  void require_worker() const;
  // Sizes it, by its arguments as a kernel would see them. This may call the program's code.
  void measure(const detail::Slot* slots);

  // Of the two implementations that the node may have, one that has not been timed, or else the quicker.
  bool prefers_kernel(runtime::NodeId node) const;
  std::optional<Duration> expected_on(runtime::NodeId node) const;
  std::optional<Duration> best_time() const;  // On the nodes where it is known.

  std::shared_ptr<detail::Type> type;
  runtime::NodeSet function_nodes;
  runtime::NodeSet kernel_nodes;
  std::optional<runtime::CoreRange> cores;
  int priority;
  bool is_restricted;
  runtime::Size size;
  std::shared_ptr<const compiler::LaunchHeader> header;
};

class TypedWork final : public runtime::Work {
 public:
  // Takes the values among the arguments, if any are given.
  TypedWork(Plan plan, std::span<const detail::Argument> arguments);
  ~TypedWork() override;

  // Before it is submitted: lets it expand.
  void make_recursive(std::span<const detail::Argument> arguments, const detail::Options& options);
  // Submits the task that has this work. There is a use for each parameter, which is empty for a value.
  void submit(Submission& submission, runtime::Task& task, Request&& request);

  std::string_view name() const override { return plan.type->name; }
  bool suits(runtime::NodeId node) const override {
    return plan.function_nodes[node.index()] || plan.kernel_nodes[node.index()];
  }
  std::optional<Duration> expected_on(runtime::NodeId node) const override { return plan.expected_on(node); }
  std::optional<Duration> pace() const override;
  std::unique_ptr<runtime::CpuRun> on_cpu() const override;
  std::unique_ptr<runtime::DeviceRun> on_device(runtime::NodeId node,
                                                const runtime::Accelerator& device) const override;
  std::unique_ptr<runtime::CpuRun> expand(const runtime::Load& load) const override;

  // Once it is submitted.
  runtime::Task& task() const { return *task_; }
  detail::Mode mode_of(std::size_t index) const { return plan.type->parameters[index].mode; }
  DataId data_of(std::size_t index) const { return bytes_[index].data; }
  Box box_at(std::size_t index, const detail::Geometry& whole) const;

  Plan plan;
  SmallVector<detail::Slot, 4> slots;  // With addresses on the host.

 private:
  class FunctionOnCpu;
  class KernelOnCpu;
  class OnGpu;
  class SplitOnCpu;

  struct Bytes {
    Ref<runtime::Handle> handle;  // Null for a value.
    std::size_t count = 0;
    DataId data = DataId::none;
    std::uint64_t first = 0;  // How many of the whole data's elements come before its first.
  };

  runtime::Slice slice_of(std::size_t index) const;
  void destroy_values();
  runtime::WorkPtr make_launch(bool is_for_cpu) const;  // Null if there are no work-items.
  void observe(bool used_kernel, runtime::NodeId node, Duration time) const;

  runtime::Task* task_ = nullptr;  // Once it is submitted.
  SmallVector<Bytes, 4> bytes_;
  SmallVector<std::byte, 64> values_;
  std::unique_ptr<Bequest> bequest_;  // Only if it is recursive.
};

// Submits a task of the runtime's own, whose parameters are all data.
void submit_step(Submission& submission, const Plan& plan, std::initializer_list<BoxAccess> uses,
                 bool runs_after_failure = false);

// For a task with Layouts among its arguments: narrows the plan to the implementations of one layout, and returns
// whether that is the second. Under the library's lock.
bool choose_layout(Plan& plan, std::span<const detail::Argument> arguments);
// The shape of a Layouts argument's second layout.
const detail::Geometry& second_geometry(const detail::Attachment& layouts);

Task submit(const std::shared_ptr<detail::Type>& type, std::span<const detail::Argument> arguments,
            const detail::Options& options, bool runs_after_failure);

}  // namespace heddle::tasks
