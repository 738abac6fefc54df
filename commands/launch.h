// A kernel with its range, its scalars and its pointers' bindings, as an immutable value. LaunchBuilder makes one.
#pragma once

#include "commands/program.h"
#include "runtime/work/cut.h"

namespace heddle::commands {

// An argument that points into a handle: a buffer, an image's pixels, or shared virtual memory.
struct Binding {
  std::size_t argument;       // An index into KernelInfo::arguments.
  runtime::Slice slice;       // All that the kernel may reach from it.
  std::size_t offset = 0;     // Of the pointer, in the slice.
  bool is_read_only = false;  // As the program has promised. Only a checked kernel is held to that.

  runtime::Location pointer() const { return slice.start + offset; }
};

// What the kernel prints is on standard output, in its queue's order, before its task is complete.
class Launch final : public runtime::Work {
 public:
  // Some of the work-groups of another, which has a footprint.
  Launch(const Launch& whole, const compiler::Groups& groups, runtime::Accesses accesses);

  std::string_view name() const override { return kernel_.info.name; }
  bool suits(runtime::NodeId node) const override;
  std::optional<Duration> expected_on(runtime::NodeId node) const override;
  std::optional<Duration> pace() const override { return kernel_.timings->pace(items_); }
  std::unique_ptr<runtime::CpuRun> on_cpu() const override;  // Throws compiler::Error.
  std::unique_ptr<runtime::DeviceRun> on_device(runtime::NodeId node,
                                                const runtime::Accelerator& device) const override;
  bool lacks_code_on(runtime::NodeId node) const override;
  bool gains_from_overlap(runtime::NodeId node, const runtime::NodeDescription& gpu) const override;
  Repeat repeat_on(runtime::NodeId node) const override;
  std::shared_ptr<const runtime::Cut> cut(runtime::CutGoal goal) const override;

  Program& program() const { return *program_; }
  KernelRecord& kernel() const { return kernel_; }
  // As the CPU takes it. An accelerator gets a copy, with its own addresses and with the groups.
  std::span<const std::byte> block() const { return block_; }
  const compiler::LaunchHeader& header() const { return *reinterpret_cast<compiler::LaunchHeader*>(block_.data()); }
  std::span<const Binding> bindings() const { return {bindings_.data(), bindings_.size()}; }
  runtime::Operands operands() const;  // One for each binding.
  const compiler::Groups& groups() const { return groups_; }
  double items() const { return items_; }
  runtime::Size size() const;

  // Whether all that it touches through its arguments is what the kernel's footprint says. The first use of that
  // analyses the kernel.
  bool has_footprint() const { return has_footprint_; }
  const compiler::Footprint& footprint() const { return program_->executable().footprint(kernel_.id); }
  // What that says of some of its groups. The second is quicker, and has no overwrites.
  std::vector<runtime::OperandAccess> accesses_of(const compiler::Groups& groups) const;
  std::vector<runtime::OperandAccess> possible_accesses_of(const compiler::Groups& groups) const;

  runtime::Handle* printf_buffer() const { return printf_buffer_; }  // Null unless it prints.
  void print() const;                                                // What that holds on the host.

  // It follows pointers, so it is a fence on the host. Its submitter sees to it that whatever they lead to is there.
  bool may_reach_any() const { return may_reach_any_; }

  // If it may run elsewhere on a copy of memory that the program uses at any time, it must come between these two.
  struct Escort {
    Ref<runtime::Work> before;  // Drops older copies.
    Ref<runtime::Work> after;   // Brings back what it wrote.
  };
  std::optional<Escort> escort() const;

 private:
  friend class LaunchBuilder;

  Launch(Program& program, compiler::KernelId kernel, std::span<const std::byte> block);

  std::vector<std::uint64_t> pointer_offsets() const;
  std::vector<runtime::OperandAccess> by_operand(std::span<const compiler::ArgumentAccess> by_argument) const;
  void set_groups(const compiler::Groups& groups);
  void claim(runtime::Accesses accesses);

  const Ref<Program> program_;
  KernelRecord& kernel_;
  std::span<std::byte> block_;
  compiler::Groups groups_;
  double items_ = 0;
  bool has_footprint_ = false;
  bool may_reach_any_ = false;
  runtime::Handle* printf_buffer_ = nullptr;
  SmallVector<Binding, 4> bindings_;
  SmallVector<const runtime::Handle*, 2> copied_;
  SmallVector<std::byte, 424> storage_;  // Has space to align a block with a dozen arguments.
};

}  // namespace heddle::commands
