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

// A parameter is one of these, a Scratch, a Reduction, or any other type for a value.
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
  // Submits a task, which follows the earlier ones that write what it uses or use what it writes. A task that is known
  // to take under a few microseconds may run before this returns, and a caller that is thousands ahead is held up.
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
// several workers at once.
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

  // Is called on the host with the GPU's context current, and is given the worker's stream and a DeviceView of each
  // handle. It queues its work on that stream, and need not wait for it.
  template <class Function>
    requires std::invocable<const Function&, CudaStream, detail::OnCuda<Parameters>...>
  TaskType cuda(Function function) {
    detail::set_function(*this->type_, WorkerKind::cuda, for_cuda(std::move(function), Indices()));
    return *this;
  }

  // Runs on GPUs and on the CPU. The kernel takes each value, and for each handle a pointer followed by its strides as
  // ulongs: a matrix's row stride, or a block's plane and row strides. It has a work-item for each element of the
  // first handle, with columns as dimension 0.
  TaskType opencl(const OpenClProgram& program, std::string_view kernel) {
    detail::set_kernel(*this->type_, program.program_, kernel, nullptr);
    return *this;
  }
  // The same, with the work-items that `range` returns for each handle's Shape and each value.
  template <class Function>
    requires std::is_invocable_r_v<NdRange, const Function&, detail::ForRange<Parameters>...>
  TaskType opencl(const OpenClProgram& program, std::string_view kernel, Function range) {
    detail::set_kernel(*this->type_, program.program_, kernel, for_range(std::move(range), Indices()));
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
  static detail::RangeFunction for_range(Function function, std::index_sequence<I...> /*indices*/) {
    return [function = std::move(function)]([[maybe_unused]] const detail::Slot* slots) -> NdRange {
      return function(detail::Traits<Parameters>::for_range(slots[I])...);
    };
  }
};

}  // namespace v1
}  // namespace heddle
