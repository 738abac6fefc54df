// Puts a launch together, for every front end, and works out the bytes that it accesses.
#pragma once

#include "commands/launch.h"
#include "runtime/memory/address_registry.h"
#include "runtime/runtime.h"

namespace heddle::commands {

// What the program shares with a kernel, of the memory behind an argument.
enum class Sharing {
  none,
  address,   // It knows where the bytes lie on the host.
  contents,  // It may also use them at any time, with no command to say so.
};

// Arguments are indices into KernelInfo::arguments. Set the parameters, then the range, and then build.
class LaunchBuilder {
 public:
  // A `block` gives the arguments their first values: see compiler/launch_block.h. It is copied.
  LaunchBuilder(Program& program, compiler::KernelId kernel, std::span<const std::byte> block = {});

  void set_value(std::size_t argument, std::span<const std::byte> bytes);
  void set_local(std::size_t argument, std::size_t bytes);
  void bind(std::size_t argument, const runtime::Slice& slice, Sharing sharing = Sharing::none, std::size_t offset = 0);
  void promise_read_only() { launch_->bindings_.back().is_read_only = true; }  // Of what was bound last.
  // A pointer into none of the registry's entries is taken to be plain host memory, which may lead anywhere.
  void bind_pointer(std::size_t argument, const std::byte* pointer, const runtime::AddressRegistry& registry);
  // Pointers that the kernel loads may lead into the registry's entries. Its code shows whether it loads any, but the
  // program may say that it does.
  void may_reach(const runtime::AddressRegistry& registry, bool is_said_to) {
    registry_ = &registry;
    has_plain_pointers_ |= is_said_to;
  }
  void avoid_host() { avoids_host_ = true; }  // Even where that would be quicker, as it is not one of its workers.

  std::uint64_t local_bytes() const { return local_bytes_; }  // Its own variables and its arguments, with padding.
  void set_range(const compiler::LaunchHeader& range);

  // Has its code made in the background, so that the program can go on to build and enqueue its other kernels. Gives a
  // task that the launch must wait for, if any. That never fails: if there can be no code, the launch does.
  Ref<runtime::Task> compile_ahead(runtime::Runtime& runtime, const runtime::WorkerSet& workers);

  Ref<Launch> build() &&;
  // For a block that another process has made, with this one's addresses and with the groups to run.
  Ref<Launch> build_as_given(runtime::Accesses accesses) &&;

 private:
  const compiler::KernelInfo& info() const { return launch_->kernel().info; }
  template <class Field>
  void store(std::size_t offset, const Field& field);
  void bind_members();
  void start_ptx();
  bool expose_handles();
  bool is_unaliased() const;
  bool has_small_buffers() const;
  bool wants_footprint() const;
  runtime::Affinity affinity(bool needs_host) const;
  bool may_copy_shared_bytes(std::span<const runtime::OperandAccess> accesses) const;

  Ref<Launch> launch_;
  std::uint64_t local_bytes_;
  const runtime::AddressRegistry* registry_ = nullptr;
  SmallVector<const runtime::Handle*, 2> shared_;
  bool has_plain_pointers_ = false;
  bool shares_addresses_ = false;
  bool avoids_host_ = false;
  bool awaits_code_ = false;
};

}  // namespace heddle::commands
