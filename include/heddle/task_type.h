// Task types: their parameters, their implementations, and submitting them.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "heddle/detail/library.h"
#include "heddle/detail/parameters.h"
#include "heddle/opencl.h"
#include "heddle/task.h"
#include "heddle/workers.h"

namespace heddle {
inline namespace v1 {

// A parameter is one of these, a Scratch, a Reduction, or any other type for a value, which is moved or copied at
// submission.
template <class Handle>
using Read = detail::Access<detail::Mode::read, Handle>;  // Arrives const.
template <class Handle>
using Write = detail::Access<detail::Mode::write, Handle>;  // Arrives as garbage: the task sets every element.
template <class Handle>
using ReadWrite = detail::Access<detail::Mode::read_write, Handle>;
// Like ReadWrite, but successive tasks that use the data so run in any order, one at a time.
template <class Handle>
using Commute = detail::Access<detail::Mode::commute, Handle>;

// A task type with options for submitting it: `type.priority(2).on(WorkerKind::cuda)(arguments...)`.
template <class... Parameters>
class Call {
 public:
  // Submits a task, from any thread or task. It follows the earlier ones that write what it uses or use what it writes.
  // Throws NoWorker if no worker can run it.
  //
  // A task that is known to take under a few microseconds may run before this returns, which is cheaper than handing it
  // over. A caller that is thousands of tasks ahead is held up, and runs tasks as a waiting thread does: see may_block.
  Task operator()(typename detail::Traits<Parameters>::Given... given) const {
    const std::array<detail::Argument, sizeof...(Parameters)> arguments{detail::Traits<Parameters>::argument(given)...};
    if (after_.empty()) return detail::submit(type_, arguments, options_);
    detail::Options options = options_;
    for (const auto& tasks : after_) options.after.insert(options.after.end(), tasks->begin(), tasks->end());
    return detail::submit(type_, arguments, options);
  }
  // Submits a task and waits for it.
  void run(typename detail::Traits<Parameters>::Given... given) const {
    (*this)(std::forward<decltype(given)>(given)...).wait();
  }

  // Among tasks that are ready, higher priorities start first. The default is 0.
  [[nodiscard]] Call priority(int priority) const { return with(&detail::Options::priority, priority); }
  // Keeps the task to some workers.
  [[nodiscard]] Call on(WorkerKind kind) const { return with(&detail::Options::kind, kind); }
  [[nodiscard]] Call on(MemoryNode node) const { return with(&detail::Options::node, node); }
  [[nodiscard]] Call on(Worker worker) const { return with(&detail::Options::worker, worker); }
  // Adds a dependency that the data does not show.
  [[nodiscard]] Call after(const Task& earlier) const {
    Call call = *this;
    call.options_.after.push_back(earlier);
    if (call.options_.after.size() == max_unshared) call.share_after();
    return call;
  }

 protected:
  explicit Call(std::shared_ptr<detail::Type> type) : type_(std::move(type)) {}

  std::shared_ptr<detail::Type> type_;

 private:
  template <class Member, class Value>
  Call with(Member detail::Options::* member, Value value) const {
    Call call = *this;
    call.options_.*member = value;
    return call;
  }

  // Copies share a long list of earlier tasks, in parts that halve in size, so that adding to it copies little.
  static constexpr std::size_t max_unshared = 16;
  void share_after() {
    std::vector<Task> tasks = std::exchange(options_.after, {});
    for (; !after_.empty() && after_.back()->size() <= tasks.size(); after_.pop_back())
      tasks.insert(tasks.end(), after_.back()->begin(), after_.back()->end());
    after_.push_back(std::make_shared<const std::vector<Task>>(std::move(tasks)));
  }

  detail::Options options_;
  std::vector<std::shared_ptr<const std::vector<Task>>> after_;  // Beside those of the options.
};

// Copies name the same type. Give it any of the three implementations before its first task; each may be called on
// several workers at once. A task is placed by the times that have been learned for its type. Where a worker has two
// implementations, each is tried, and then the quicker is used.
template <class... Parameters>
class TaskType : public Call<Parameters...> {
  using Indices = std::index_sequence_for<Parameters...>;

 public:
  // The name is for messages, and run times are learned under it.
  explicit TaskType(std::string_view name)
      : Call<Parameters...>(detail::make_type(
            name, std::array<detail::Parameter, sizeof...(Parameters)>{detail::Traits<Parameters>::describe()...})) {}

  // Is given a HostView of each handle.
  template <class Function>
    requires std::invocable<const Function&, detail::OnCpu<Parameters>...>
  TaskType cpu(Function function) {
    detail::set_function(*this->type_, WorkerKind::cpu, for_cpu(std::move(function), Indices()));
    return *this;
  }

  // Is called on the host with the GPU's primary context current, and is given the worker's stream and a DeviceView of
  // each handle. It queues its work on that stream, and need not wait for it. For cuBLAS or cuRAND, make a handle for
  // each worker in on_each_worker, and give it the stream in each task.
  template <class Function>
    requires std::invocable<const Function&, CudaStream, detail::OnCuda<Parameters>...>
  TaskType cuda(Function function) {
    detail::set_function(*this->type_, WorkerKind::cuda, for_cuda(std::move(function), Indices()));
    return *this;
  }

  // Runs on GPUs and on the CPU. The kernel takes each value, and for each handle a pointer followed by its strides as
  // ulongs: a matrix's row stride, or a block's plane and row strides. That is checked here. It has a work-item for
  // each element of the first handle, with columns as dimension 0. On the CPU all cores share a kernel, and one that
  // prints or has program-scope variables stays there.
  TaskType opencl(const OpenClProgram& program, std::string_view kernel) {
    detail::set_kernel(*this->type_, program.program_, kernel, nullptr);
    return *this;
  }
  // The same, with the work-items that `range` returns for each handle's Shape and each value.
  template <class Function>
    requires std::is_invocable_r_v<NdRange, const Function&, detail::ForRange<Parameters>...>
  TaskType opencl(const OpenClProgram& program, std::string_view kernel, Function range) {
    detail::set_kernel(*this->type_, program.program_, kernel, for_shapes<NdRange>(std::move(range), Indices()));
    return *this;
  }

  // Makes its tasks recursive. In place of an implementation, a task may call `function`, which is given its values,
  // its handles, Scratches and Reductions, and submits other tasks: its children. They have the task's place in the
  // order, as if they had been submitted in its stead, and may be recursive too. No worker waits for them.
  //
  // A task splits if, when it becomes ready, the tasks that are ready or running would leave idle a worker that could
  // run it. A kernel counts as using every core. If no worker has an implementation, it always splits.
  //
  // - Children may use what the task declared, in no stronger mode, and data with no home that `function` makes. They
  //   may read a Write parameter once one of them has written it, and may follow only each other by `after`. Any
  //   other submission throws Error.
  // - What `function` is given or makes, its values included, serves only until it returns. So a Reduction or a
  //   Layouts for its children must be made there. A type with a Layouts parameter cannot be recursive.
  // - A child's priority is added to the task's, and it keeps to the task's workers unless it has an `on` of its own.
  // - The task is done when its children are, and fails if one does. A later task that has no `after` waits only for
  //   the children that it conflicts with, so it may run though another child fails. Acquisitions, OpenCL's commands
  //   and tasks in OpenCL's queues wait for them all. If `function` throws, the children so far still run.
  //
  // To submit its own type, `function` should capture that by reference: a copy would keep the type alive for ever.
  template <class Function>
    requires std::invocable<const Function&, detail::OnSplit<Parameters>...>
  TaskType split(Function function) {
    detail::set_split(*this->type_, for_split(std::move(function), Indices()), nullptr);
    return *this;
  }
  // The same, for the tasks of which `is_divisible` holds. That is given each handle's Shape and each value, at
  // submission. It ends the recursion, and should spare tasks that are too brief to gain.
  template <class Function, class Predicate>
    requires std::invocable<const Function&, detail::OnSplit<Parameters>...> &&
             std::predicate<const Predicate&, detail::ForRange<Parameters>...>
  TaskType split(Function function, Predicate is_divisible) {
    detail::set_split(*this->type_, for_split(std::move(function), Indices()),
                      for_shapes<bool>(std::move(is_divisible), Indices()));
    return *this;
  }

  // Says that its tasks may wait for something that the submitter does later, such as unlocking a mutex. They then
  // never run on a thread of the program's that is submitting or waiting, and never hold up a submission.
  TaskType may_block() {
    detail::set_may_block(*this->type_);
    return *this;
  }

  friend const std::shared_ptr<detail::Type>& type_of(const TaskType& type) { return type.type_; }

 private:
  template <class Function, std::size_t... I>
  static detail::Function for_cpu(Function function, std::index_sequence<I...> /*indices*/) {
    return [function = std::move(function)](CudaStream, [[maybe_unused]] const detail::Slot* slots) {
      function(detail::Traits<Parameters>::on_cpu(slots[I])...);
    };
  }
  template <class Function, std::size_t... I>
  static detail::Function for_cuda(Function function, std::index_sequence<I...> /*indices*/) {
    return [function = std::move(function)](CudaStream stream, [[maybe_unused]] const detail::Slot* slots) {
      function(stream, detail::Traits<Parameters>::on_cuda(slots[I])...);
    };
  }
  template <class Function, std::size_t... I>
  static detail::SplitFunction for_split(Function function, std::index_sequence<I...> /*indices*/) {
    return [function = std::move(function)]([[maybe_unused]] const detail::Lent* arguments) {
      function(detail::Traits<Parameters>::on_split(arguments[I])...);
    };
  }
  template <class Result, class Function, std::size_t... I>
  static auto for_shapes(Function function, std::index_sequence<I...> /*indices*/) {
    return [function = std::move(function)]([[maybe_unused]] const detail::Slot* slots) -> Result {
      return function(detail::Traits<Parameters>::for_range(slots[I])...);
    };
  }
};

}  // namespace v1
}  // namespace heddle
