// Defining task types, and submitting their tasks.
#include "tasks/type.h"

#include <algorithm>
#include <limits>

#include "heddle/task_type.h"
#include "tasks/failures.h"

namespace heddle::tasks {

using detail::Argument;
using detail::Library;
using detail::Mode;
using runtime::NodeId;
using runtime::NodeSet;

Plan::Plan(std::shared_ptr<detail::Type> of, const detail::Options& options)
    : type(std::move(of)), priority(options.priority), is_restricted(options.kind || options.node || options.worker) {
  require(type != nullptr, "the task type has been moved from");
  type->seal();
  const NodeSet host(1);
  const NodeSet gpus = Library::get().gpus;
  NodeSet allowed = host | gpus;
  if (options.kind) allowed &= options.kind == WorkerKind::cpu ? host : gpus;
  if (options.node) allowed &= host << options.node->index();
  if (options.worker) allowed &= host << options.worker->node().index();
  if (options.worker && options.worker->kind() == WorkerKind::cpu)
    cores = {static_cast<std::uint32_t>(options.worker->index()), 1};
  function_nodes = allowed & ((type->on_cpu ? host : NodeSet()) | (type->on_cuda ? gpus : NodeSet()));
  if (type->kernel) kernel_nodes = type->kernel->fits_gpus() ? allowed : allowed & host;
}

void Plan::require_worker() const {
  if (nodes().any()) return;
  std::string has;
  for (const auto& [is_given, name] : {std::pair{type->on_cpu != nullptr, "a C++ function"},
                                       {type->on_cuda != nullptr, "a CUDA function"},
                                       {type->kernel != nullptr, "an OpenCL kernel"}})
    if (is_given) has += (has.empty() ? "" : " and ") + std::string(name);
  refuse<NoWorker>("no worker can run task '{}': it has {}, {}{}and there are {} GPUs", type->name,
                   has.empty() ? "no implementation" : has, type->split ? "this task cannot be split, " : "",
                   is_restricted ? "it is kept to some workers by on(), " : "", Library::get().gpus.count());
}

void Plan::measure(const detail::Slot* slots) {
  for (std::size_t index = 0; index < type->parameters.size(); ++index) {
    const auto& extent = slots[index].geometry.extent;
    size.amount += static_cast<double>(extent[0] * extent[1] * extent[2] * type->parameters[index].element.bytes);
  }
  if (kernel_nodes.any()) header = type->kernel->header(slots);
}

bool Plan::prefers_kernel(NodeId node) const {
  if (!kernel_nodes[node.index()] || !function_nodes[node.index()]) return kernel_nodes[node.index()];
  // An unknown time is less than any other.
  return type->kernel_times->expected(node, size) < type->function_times->expected(node, size);
}

std::optional<Duration> Plan::expected_on(NodeId node) const {
  return (prefers_kernel(node) ? type->kernel_times : type->function_times)->expected(node, size);
}

std::optional<Duration> Plan::best_time() const {
  std::optional<Duration> best;
  for (std::uint32_t node = 0; node < Library::get().nodes; ++node)
    if (const auto time = nodes()[node] ? expected_on(NodeId{node}) : std::nullopt)
      best = std::min(*time, best.value_or(*time));
  return best;
}

namespace {

// A task would miss what it, or the tasks before it, wrote through the other argument.
void refuse_aliases(const detail::Type& type, std::span<const Argument> arguments, std::span<const BoxAccess> uses) {
  for (std::size_t one = 0; one < uses.size(); ++one) {
    if ((!arguments[one].attachment && uses[one].mode != Mode::scratch) || volume(uses[one].box) == 0) continue;
    for (std::size_t other = 0; other < uses.size(); ++other)
      require(other == one || uses[other].root != uses[one].root || volume(uses[other].box) == 0 ||
                  !overlap(uses[other].box, uses[one].box) ||
                  (uses[one].mode == Mode::read && uses[other].mode == Mode::read),
              "argument {} of task '{}' is a Scratch, a Reduction or a Layouts, and must not overlap argument {}",
              one + 1, type.name, other + 1);
  }
}

// OpenCL's queues order the tasks on two handles to one buffer, and children are in none.
void refuse_shared_buffers(const detail::Type& type, std::span<const BoxAccess> uses) {
  for (const BoxAccess& one : uses) {
    if (!one.root || !one.root->home.queue || one.mode == Mode::read || volume(one.box) == 0) continue;
    const runtime::Slice written = one.root->hull(one.box);
    for (const BoxAccess& other : uses) {
      if (!other.root || other.root == one.root || other.root->home.handle != one.root->home.handle) continue;
      const runtime::Slice used = other.root->hull(other.box);
      require(used.bytes == 0 || written.start.offset() + written.bytes <= used.start.offset() ||
                  used.start.offset() + used.bytes <= written.start.offset(),
              "recursive task '{}' has two handles to the same part of a buffer, and writes one; use pieces of one",
              type.name);
    }
  }
}

}  // namespace

Task submit(const std::shared_ptr<detail::Type>& type, std::span<const Argument> arguments,
            const detail::Options& given, bool runs_after_failure) {
  Expansion* const expansion = Expansion::current();
  std::optional<detail::Options> inherited;
  const detail::Options& options = expansion ? inherited.emplace(expansion->options_for_child(given)) : given;
  auto owned = make_ref<TypedWork>(Plan(type, options), arguments);
  TypedWork& work = *owned;
  SmallVector<BoxAccess, 4> uses(arguments.size());
  bool has_layouts = false;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const auto& [piece, attachment, value] = arguments[index];
    if (!piece) continue;
    uses[index] = {&root_of(*piece), box_of(*piece), type->parameters[index].mode};
    if (expansion) expansion->admit(uses[index], *type, index);
    require(!attachment || attachment->expansion == current_expansion(),
            "argument {} of task '{}' is a Reduction or a Layouts from the other side of a split function", index + 1,
            type->name);
    const bool is_layouts = attachment && uses[index].mode != Mode::reduce;
    work.slots[index].geometry = is_layouts ? second_geometry(*attachment) : *piece;
    has_layouts |= is_layouts;
  }
  if (type->split && (!type->is_divisible || type->is_divisible(work.slots.data())))
    work.make_recursive(arguments, options);
  else
    work.plan.require_worker();
  const std::span<BoxAccess> all_uses(uses.data(), uses.size());
  refuse_aliases(*type, arguments, all_uses);
  work.plan.measure(work.slots.data());
  TaskRef task = runtime::Task::make(std::move(owned));

  const auto add = [&](Submission& submission) {
    for (const BoxAccess& use : uses)
      if (use.root) use.root->check(use);
    if (work.traits.is_recursive) refuse_shared_buffers(*type, all_uses);
    const bool wants_second = has_layouts && choose_layout(work.plan, arguments);
    SmallVector<BoxAccess, 1> shared_with_opencl;
    for (std::size_t index = 0; index < uses.size(); ++index) {
      const BoxAccess use = uses[index];
      if (!use.root || use.mode == Mode::scratch) continue;
      if (arguments[index].attachment && (use.mode == Mode::reduce || wants_second)) {
        uses[index] = arguments[index].attachment->stand_in(submission, use, *task);
        if (use.root->home.queue) shared_with_opencl.push_back({use.root, use.box, Mode::read_write});
      } else {
        use.root->settle(submission, use);
      }
      if (use.mode != Mode::read) use.root->note_written(use.box);
    }
    work.submit(submission, *task,
                {.uses = all_uses, .after = options.after, .runs_after_failure = runs_after_failure});
    // OpenCL's commands know nothing of attachments.
    for (const BoxAccess& use : shared_with_opencl) use.root->settle(submission, use);
  };
  Submission::make(add, true, expansion ? &expansion->task() : nullptr);
  return Library::wrap(std::move(task));
}

}  // namespace heddle::tasks

namespace heddle::inline v1::detail {
namespace {

void require_unsealed(const Type& type) {
  tasks::require(!type.is_sealed, "task type '{}' cannot be changed once it has been used", type.name);
}

}  // namespace

void Type::seal() {
  if (is_sealed.load(std::memory_order_acquire)) return;
  std::call_once(sealing_, [&] {
    function_times = platform::timings("task " + name);
    if (kernel) kernel_times = platform::timings("task kernel " + name);
    is_sealed = true;
  });
}

std::shared_ptr<Type> make_type(std::string_view name, std::span<const Parameter> parameters) {
  auto type = std::make_shared<Type>();
  type->name = name;
  type->parameters.assign(parameters.begin(), parameters.end());
  for (const Parameter& parameter : parameters)
    if (parameter.mode == Mode::value) type->value_bytes += parameter.element.bytes + parameter.element.alignment - 1;
  return type;
}

void set_function(Type& type, WorkerKind kind, Function function) {
  require_unsealed(type);
  (kind == WorkerKind::cpu ? type.on_cpu : type.on_cuda) = std::move(function);
}

void set_kernel(Type& type, const std::shared_ptr<Program>& program, std::string_view kernel, RangeFunction range) {
  require_unsealed(type);
  type.kernel = std::make_unique<tasks::Kernel>(type, program, kernel, std::move(range));
}

void set_split(Type& type, SplitFunction function, Predicate is_divisible) {
  require_unsealed(type);
  type.split = std::move(function);
  type.is_divisible = std::move(is_divisible);
}

void set_may_block(Type& type) {
  require_unsealed(type);
  type.may_block = true;
}

Task submit(const std::shared_ptr<Type>& type, std::span<const Argument> arguments, const Options& options) {
  return tasks::submit(type, arguments, options, false);
}

}  // namespace heddle::inline v1::detail

namespace heddle {
namespace {

// For functions of the program's that are no task type's. Nothing is known of them, so they may block.
Task submit_function(std::function<void()> function, const detail::Options& options) {
  using Function = std::function<void()>;
  static const auto& type = *new auto(TaskType<Function>("function")
                                          .cpu([](const Function& call) { call(); })
                                          .cuda([](CudaStream, const Function& call) { call(); })
                                          .may_block());
  return tasks::submit(type_of(type), std::array{detail::Argument{.value = &function}}, options, true);
}

}  // namespace

Task Task::then(std::function<void(std::exception_ptr)> callback) const {
  tasks::require(callback != nullptr, "the callback is empty");
  const auto call = [callback = std::move(callback), earlier = *this] {
    callback(tasks::exception_of(detail::Library::unwrap(earlier)));
  };
  const int priority = static_cast<int>(
      std::clamp<std::int64_t>(detail::Library::unwrap(*this).job().priority, 0, std::numeric_limits<int>::max()));
  return submit_function(call, {.priority = priority, .kind = WorkerKind::cpu, .after = {*this}});
}

void v1::on_each_worker(const std::function<void(Worker)>& function) {
  tasks::require(tasks::may_wait(), "a task cannot call on_each_worker, since it cannot wait");
  std::vector<Task> calls;
  std::exception_ptr error = attempt([&] {
    for (const Worker worker : workers())
      calls.push_back(submit_function([&function, worker] { function(worker); }, {.worker = worker}));
  });
  for (const Task& call : calls)
    if (const std::exception_ptr thrown = attempt([&] { call.wait(); }); !error) error = thrown;
  if (error) std::rethrow_exception(error);
}

}  // namespace heddle
