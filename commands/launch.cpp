#include "commands/launch.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "commands/launch_cut.h"
#include "commands/launch_on_cpu.h"
#include "commands/launch_on_device.h"
#include "support/arithmetic.h"

namespace heddle::commands {

using runtime::Mode;

Launch::Launch(Program& program, compiler::KernelId kernel, std::span<const std::byte> block)
    : program_(&program),
      kernel_(program.record(kernel)),
      storage_(kernel_.info.block_bytes + compiler::max_alignment, boost::container::default_init) {
  const std::size_t bytes = kernel_.info.block_bytes;
  void* start = storage_.data();
  std::size_t space = storage_.size();
  block_ = {static_cast<std::byte*>(std::align(compiler::max_alignment, bytes, start, space)), bytes};
  if (block.empty())
    std::memset(block_.data(), 0, bytes);
  else
    std::memcpy(block_.data(), block.data(), bytes);
}

Launch::Launch(const Launch& whole, const compiler::Groups& groups, runtime::Accesses accesses)
    : Launch(*whole.program_, whole.kernel_.id, whole.block_) {
  bindings_ = whole.bindings_;
  has_footprint_ = true;
  traits = {.affinity = whole.traits.affinity, .may_run_long = true, .priority = whole.traits.priority};
  set_groups(groups);
  claim(accesses);
}

void Launch::set_groups(const compiler::Groups& groups) {
  groups_ = groups;
  items_ = count_items(header(), groups);
  const compiler::Extent& local = header().local_size;
  const double apart =
      kernel_.info.shares_in_groups ? items_ / static_cast<double>(local[0] * local[1] * local[2]) : items_;
  traits.max_cores = static_cast<std::uint32_t>(std::clamp<double>(apart, 1, traits.max_cores));
}

// An argument that is never followed still needs its address, but no data and no order.
void Launch::claim(runtime::Accesses claimed) {
  add_accesses(claimed);
  for (const Binding& binding : bindings_) {
    const auto is_of_handle = [&](const runtime::Access& any) {
      return any.handle.get() == binding.slice.start.handle();
    };
    if (std::ranges::none_of(accesses(), is_of_handle)) add_access({binding.slice.start, 0}, Mode::read);
  }
}

runtime::Operands Launch::operands() const {
  runtime::Operands operands;
  for (const Binding& binding : bindings_)
    operands.push_back({binding.slice, kernel_.info.arguments[binding.argument].writes});
  return operands;
}

std::vector<runtime::OperandAccess> Launch::accesses_of(const compiler::Groups& groups) const {
  return by_operand(footprint().accesses(block_, groups, pointer_offsets()));
}

std::vector<runtime::OperandAccess> Launch::possible_accesses_of(const compiler::Groups& groups) const {
  return by_operand(footprint().possible_accesses(block_, groups, pointer_offsets()));
}

std::vector<std::uint64_t> Launch::pointer_offsets() const {
  std::vector<std::uint64_t> offsets;
  for (const Binding& binding : bindings_) {
    if (binding.offset == 0) continue;
    offsets.resize(kernel_.info.arguments.size());
    offsets[binding.argument] = binding.offset;
  }
  return offsets;
}

std::vector<runtime::OperandAccess> Launch::by_operand(std::span<const compiler::ArgumentAccess> by_argument) const {
  using Kind = compiler::ArgumentAccess::Kind;
  std::vector<runtime::OperandAccess> found;
  found.reserve(by_argument.size());
  for (const auto& [argument, kind, begin, end] : by_argument) {
    const auto binding = std::ranges::find(bindings_, argument, &Binding::argument);
    if (binding == bindings_.end()) continue;
    const Mode mode = kind == Kind::read ? Mode::read : kind == Kind::write ? Mode::update : Mode::overwrite;
    found.push_back({static_cast<std::uint32_t>(binding - bindings_.begin()), {begin, end}, mode});
  }
  return found;
}

std::optional<Launch::Escort> Launch::escort() const {
  if (traits.affinity == runtime::Affinity::host || std::ranges::all_of(copied_, &runtime::Handle::stays_on_host))
    return std::nullopt;
  Escort escort{make_ref<runtime::Work>(), make_ref<runtime::Work>()};
  for (const runtime::Access& access : accesses()) {
    if (std::ranges::count(copied_, access.handle.get()) == 0) continue;
    if (access.mode != Mode::overwrite) escort.before->add_access(access.slice(), Mode::update);
    if (access.writes()) escort.after->add_access(access.slice(), Mode::read);
  }
  return escort;
}

runtime::Size Launch::size() const {
  if (!has_footprint_ || program_->target.nodes == 1) return {.amount = items_};
  std::uint64_t shape = footprint().loop_digest(block_);
  const compiler::Extent& local = header().local_size;
  for (const std::uint64_t part : {header().dimensions, local[0], local[1], local[2]}) shape = mix(shape, part);
  return {shape, items_};
}

// Another host's CPU would have variables of its own.
bool Launch::suits(runtime::NodeId node) const {
  const bool is_gpu = program_->target.gpus[node.index()];
  if (kernel_.info.has_assembly && !is_gpu) return false;
  if (kernel_.info.uses_program_variables && !is_gpu && node != runtime::host_node) return false;
  // With nowhere else to go, each launch is to fail with the driver's reason.
  return kernel_.info.has_assembly || !kernel_.nodes[node.index()].cannot_load;
}

std::optional<Duration> Launch::expected_on(runtime::NodeId node) const {
  return kernel_.timings->expected(node, size());
}

std::unique_ptr<runtime::CpuRun> Launch::on_cpu() const { return std::make_unique<LaunchOnCpu>(*this); }

std::unique_ptr<runtime::DeviceRun> Launch::on_device(runtime::NodeId node, const runtime::Accelerator& device) const {
  return load_launch(*this, node, device);
}

bool Launch::lacks_code_on(runtime::NodeId node) const { return !is_loaded(*this, node); }

// What then needs two streams' results waits for the host to hear of both, which costs some tens of microseconds. A
// kernel that has yet to be timed costs more than that to load.
bool Launch::gains_from_overlap(runtime::NodeId node, const runtime::NodeDescription& gpu) const {
  constexpr Duration least_time = std::chrono::microseconds(50);
  constexpr double items_to_fill_a_unit = 512;
  const Duration time = kernel_.nodes[node.index()].time.load(std::memory_order_relaxed);
  return items_ < items_to_fill_a_unit * gpu.compute_units && (time == Duration{} || time >= least_time);
}

Launch::Repeat Launch::repeat_on(runtime::NodeId node) const { return repeat_launch(*this, node); }

std::shared_ptr<const runtime::Cut> Launch::cut(runtime::CutGoal goal) const { return cut_launch(*this, goal); }

void Launch::print() const {
  const std::string text = program_->executable().printed_text({printf_buffer_->host(), printf_buffer_->size()});
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

}  // namespace heddle::commands
