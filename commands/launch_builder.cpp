#include "commands/launch_builder.h"

#include <algorithm>
#include <cassert>
#include <cstring>

#include "commands/launch_on_device.h"
#include "support/arithmetic.h"

namespace heddle::commands {
namespace {

using compiler::LaunchHeader;
using runtime::Mode;
using Exposure = runtime::Handle::Exposure;

// A launch that is this brief will stay with its data, and moving this much whole would cost no more than moving part.
constexpr Duration too_brief_for_a_footprint = std::chrono::microseconds(10);
constexpr Duration too_brief_on_a_device = std::chrono::microseconds(50);
constexpr std::uint64_t too_small_for_a_footprint = 256 << 10;

// About what PCIe carries. A launch that is quicker than that on the host gains nothing from a copy of its data.
constexpr std::uint64_t link_bytes_per_nanosecond = 12;

std::atomic<std::uint32_t> compiling_ahead = 0;

}  // namespace

LaunchBuilder::LaunchBuilder(Program& program, compiler::KernelId kernel, std::span<const std::byte> block)
    : launch_(Ref<Launch>::adopt(new Launch(program, kernel, block))), local_bytes_(info().local_bytes) {}

template <class Field>
void LaunchBuilder::store(std::size_t offset, const Field& field) {
  std::memcpy(launch_->block_.data() + offset, static_cast<const void*>(&field), sizeof field);
}

void LaunchBuilder::set_value(std::size_t argument, std::span<const std::byte> bytes) {
  assert(bytes.size() <= info().arguments[argument].size);
  std::ranges::copy(bytes, launch_->block_.data() + info().arguments[argument].offset);
}

void LaunchBuilder::set_local(std::size_t argument, std::size_t bytes) {
  const std::uint64_t offset = round_up(local_bytes_, compiler::max_alignment);
  store(info().arguments[argument].offset, offset);
  set_bounds(info(), launch_->block_.data(), argument, {.after = bytes});
  local_bytes_ = offset + bytes;
}

void LaunchBuilder::bind(std::size_t argument, const runtime::Slice& slice, Sharing sharing, std::size_t offset) {
  const Binding& binding = launch_->bindings_.emplace_back(Binding{argument, slice, offset});
  store(info().arguments[argument].offset, binding.pointer().host());
  set_bounds(info(), launch_->block_.data(), argument, {offset, slice.bytes - offset});
  shares_addresses_ |= sharing != Sharing::none;
  if (sharing == Sharing::contents) shared_.push_back(slice.start.handle());
}

void LaunchBuilder::bind_pointer(std::size_t argument, const std::byte* pointer,
                                 const runtime::AddressRegistry& registry) {
  if (const auto found = registry.find_with_end(pointer)) {
    bind(argument, found->slice, found->is_shared ? Sharing::contents : Sharing::address, found->offset);
    if (found->is_read_only) promise_read_only();
    return;
  }
  has_plain_pointers_ = true;
  store(info().arguments[argument].offset, pointer);
  set_bounds(info(), launch_->block_.data(), argument, compiler::Bounds::all_around(pointer));
}

void LaunchBuilder::bind_members() {
  static const runtime::AddressRegistry* const no_entries = new runtime::AddressRegistry;
  for (std::size_t member = info().parameters().size(); member < info().arguments.size(); ++member) {
    const std::byte* pointer = nullptr;
    std::memcpy(static_cast<void*>(&pointer), launch_->block_.data() + info().arguments[member].offset, sizeof pointer);
    if (pointer) bind_pointer(member, pointer, registry_ ? *registry_ : *no_entries);
  }
}

bool LaunchBuilder::is_unaliased() const {
  const std::vector<compiler::ArgumentInfo>& arguments = info().arguments;
  const auto is_aliased = [&](const Binding& own) {
    return arguments[own.argument].writes && std::ranges::any_of(launch_->bindings(), [&](const Binding& other) {
             return &other != &own && (arguments[other.argument].reads || arguments[other.argument].writes) &&
                    overlap(own.slice.addresses(), other.slice.addresses());
           });
  };
  return !has_plain_pointers_ && !info().follows_addresses && std::ranges::none_of(launch_->bindings(), is_aliased);
}

bool LaunchBuilder::has_small_buffers() const {
  return !has_plain_pointers_ && !info().follows_addresses &&
         std::ranges::all_of(launch_->bindings(), [](const Binding& binding) {
           return binding.slice.addresses().size() <= compiler::small_buffer_bytes;
         });
}

void LaunchBuilder::set_range(const LaunchHeader& range) {
  bind_members();
  store(0, range);
  store(offsetof(LaunchHeader, local_bytes), local_bytes_);
  store(offsetof(LaunchHeader, cores), launch_->program().target.cores);
  store(offsetof(LaunchHeader, is_unaliased), std::uint16_t{is_unaliased()});
  store(offsetof(LaunchHeader, has_small_buffers), std::uint16_t{has_small_buffers()});
  launch_->set_groups({.end = range.group_count});
}

Ref<runtime::Task> LaunchBuilder::compile_ahead(runtime::Runtime& runtime, const runtime::WorkerSet& workers) {
  // A kernel that has code seldom needs more, and asking would add a tenth to the cost of a launch.
  KernelRecord& kernel = launch_->kernel();
  if (kernel.has_code.load(std::memory_order_relaxed)) return {};
  Program& program = launch_->program();
  compiler::Executable& executable = program.executable();
  const bool has_gpu = (workers.nodes & program.target.gpus).any();
  if (has_gpu) start_ptx();
  if (!workers.nodes[runtime::host_node.index()] || info().has_assembly ||
      executable.has_cpu_code(kernel.id, launch_->block())) {
    kernel.has_code.store(true, std::memory_order_relaxed);
    return {};
  }
  // With no core to spare and nowhere else to run, the caller compiles. That also keeps it from running far ahead.
  if (!has_gpu && compiling_ahead + 1 >= program.target.cores) return {};

  Ref<runtime::Task> compiled = runtime::Task::make_user_event();
  auto then = [&runtime, compiled, kept = Ref(&program)]() mutable {
    kept = {};  // First, so that nothing is left to do once the launch has ended.
    --compiling_ahead;
    runtime.complete(*compiled);
  };
  ++compiling_ahead;
  awaits_code_ = executable.start_cpu_code(kernel.id, launch_->block(), std::move(then));
  if (awaits_code_) return compiled;
  --compiling_ahead;
  return {};
}

void LaunchBuilder::start_ptx() {
  if (!info().follows_addresses && !has_plain_pointers_)
    launch_->program().executable().start_ptx(launch_->kernel().id, ptx_variant(*launch_), launch_->block());
}

// Returns whether the kernel may reach memory that is not among its arguments. A buffer that holds addresses may lead
// anywhere, even as distances from itself.
bool LaunchBuilder::expose_handles() {
  bool reaches_further = has_plain_pointers_ || info().follows_addresses;
  for (const Binding& binding : launch_->bindings()) {
    runtime::Handle& handle = *binding.slice.start.handle();
    if (info().stores_addresses) handle.expose(Exposure::address_stored);
    reaches_further |= handle.exposure() == Exposure::address_stored;
  }
  return reaches_further;
}

// With the host alone, finer accesses would not repay the analysis.
bool LaunchBuilder::wants_footprint() const {
  const Target& target = launch_->program().target;
  if (!launch_->has_footprint() || target.checks_footprints) return launch_->has_footprint();
  if (target.nodes == 1) return false;
  std::uint64_t bytes = 0;
  for (const Binding& binding : launch_->bindings()) bytes += binding.slice.bytes;
  if (bytes > too_small_for_a_footprint || (avoids_host_ && !shared_.empty())) return true;
  if (launch_->pace().value_or(Duration::max()) <= too_brief_for_a_footprint) return false;
  return !shared_.empty() || std::ranges::none_of(launch_->kernel().nodes, [&](const KernelRecord::OnNode& there) {
    return launch_->items() <= there.items.load(std::memory_order_relaxed) &&
           there.time.load(std::memory_order_relaxed) <= too_brief_on_a_device;
  });
}

runtime::Affinity LaunchBuilder::affinity(bool needs_host) const {
  const compiler::KernelInfo& kernel = info();
  if (!kernel.has_assembly)
    return needs_host || (shares_addresses_ && kernel.sees_addresses) ? runtime::Affinity::host
                                                                      : runtime::Affinity::compute;
  const auto is_fixed = [](const runtime::Access& access) { return access.handle->exposure() != Exposure::none; };
  if (needs_host || std::ranges::any_of(launch_->accesses(), is_fixed))
    throw compiler::Error("kernel '" + kernel.name +
                          "' has inline assembly, which needs a GPU, but uses memory that must stay on the host");
  return runtime::Affinity::device;
}

// Whether another node may run it on a copy of the memory that it shares with the program, which then goes both ways
// each time. The program may be writing any byte that the kernel does not, so exactly its writes must come back.
bool LaunchBuilder::may_copy_shared_bytes(std::span<const runtime::OperandAccess> accesses) const {
  std::uint64_t bytes = 0;
  for (const runtime::OperandAccess& access : accesses) {
    const runtime::Slice& slice = launch_->bindings_[access.operand].slice;
    if (access.mode == Mode::overwrite || std::ranges::count(shared_, slice.start.handle()) == 0) continue;
    const auto is_certain = [&](const runtime::OperandAccess& other) {
      return other.operand == access.operand && other.mode == Mode::overwrite &&
             contains(other.offsets, access.offsets);
    };
    if (access.mode == Mode::update && std::ranges::none_of(accesses, is_certain)) return false;
    bytes += std::min<std::uint64_t>(access.offsets.size(), slice.bytes);
  }
  const std::optional<Duration> pace = launch_->pace();
  return avoids_host_ || !pace ||
         *pace / launch_->program().target.cores > std::chrono::nanoseconds(bytes / link_bytes_per_nanosecond);
}

Ref<Launch> LaunchBuilder::build() && {
  Launch& launch = *launch_;
  const compiler::KernelInfo& kernel = info();
  const bool reaches_further = expose_handles();
  // By atomics in memory that it shares with the program, it can wait for the thread that enqueued it, or for a kernel
  // of another queue. So it is not ordered by that memory.
  const bool talks_to_program = kernel.signals && (has_plain_pointers_ || !shared_.empty() ||
                                                   (reaches_further && registry_ && !registry_->empty()));
  launch.has_footprint_ = !reaches_further && !talks_to_program && !kernel.has_assembly;

  const bool shares_contents = !shared_.empty() && launch.program().target.nodes > 1;
  if (wants_footprint()) {
    const bool is_empty = std::ranges::count(launch.groups_.end, 0) != 0;
    const auto by_operand = is_empty ? std::vector<runtime::OperandAccess>() : launch.accesses_of(launch.groups_);
    const runtime::AccessList accesses = resolve(launch.operands(), by_operand);
    launch.claim({accesses.data(), accesses.size()});
    if (shares_contents && may_copy_shared_bytes(by_operand)) launch.copied_ = shared_;
  } else {
    for (const auto& [index, slice, offset, is_read_only] : launch.bindings_) {
      const compiler::ArgumentInfo& argument = kernel.arguments[index];
      const bool is_used = (argument.reads || argument.writes) &&
                           !(talks_to_program && std::ranges::count(shared_, slice.start.handle()) != 0);
      launch.add_access({slice.start, is_used ? slice.bytes : 0}, argument.writes ? Mode::update : Mode::read);
    }
  }
  launch.may_reach_any_ = reaches_further;
  if (reaches_further)
    set_bounds(kernel, launch.block_.data(), kernel.arguments.size(), compiler::Bounds::all_around(nullptr));
  if (kernel.prints) {
    const Ref<runtime::Handle> buffer = runtime::Handle::allocate(compiler::printf_buffer_bytes);
    launch.add_access({{*buffer, 0}, buffer->size()}, Mode::overwrite);
    launch.printf_buffer_ = buffer.get();
    store(offsetof(LaunchHeader, printf_buffer), buffer->host());
  }
  if (kernel.uses_program_variables) {
    runtime::Handle& variables = launch.program().variables();
    if (kernel.stores_addresses || kernel.sees_addresses) variables.expose(Exposure::fixed_address);
    launch.add_access({{variables, 0}, variables.size()}, Mode::update);
  }

  runtime::Traits& traits = launch.traits;
  traits.affinity = affinity(reaches_further || (shares_contents && launch.copied_.empty()));
  // With several nodes, a task that overlapped it could take a copy of data that is still changing.
  traits.signals = kernel.signals && launch.program().target.nodes == 1;
  // A fence has effects that its accesses do not show, so it overlaps with nothing in its ordered queue.
  traits.is_fence = reaches_further || kernel.prints || traits.signals || talks_to_program;
  traits.may_block = talks_to_program;
  traits.may_run_long = true;
  traits.is_prepared_early = !awaits_code_ && !kernel.has_assembly;
  // A check finds the races within one run.
  const bool may_be_cut = launch.has_footprint_ && !kernel.uses_program_variables && !kernel.bounds_offset;
  traits.divisible_items = may_be_cut ? launch.items_ : 0;
  return std::move(launch_);
}

Ref<Launch> LaunchBuilder::build_as_given(runtime::Accesses accesses) && {
  launch_->set_groups({launch_->header().first_group, launch_->header().end_group});
  launch_->add_accesses(accesses);
  launch_->traits.is_prepared_early = true;
  return std::move(launch_);
}

}  // namespace heddle::commands
