#include "commands/launch_on_device.h"

#include <algorithm>
#include <cstring>

namespace heddle::commands {
namespace {

using compiler::PtxVariant;

class LaunchOnDevice final : public runtime::DeviceRun {
 public:
  LaunchOnDevice(const Launch& launch, runtime::DeviceKernel& code) : launch_(launch), code_(code) {}

  void issue(const runtime::DeviceView& device) override {
    using compiler::LaunchHeader;
    SmallVector<std::byte, 512> block(launch_.block().begin(), launch_.block().end());
    const auto store = [&](std::size_t offset, const auto& field) {
      std::memcpy(&block[offset], &field, sizeof field);
    };
    for (const Binding& binding : launch_.bindings())
      store(launch_.kernel().info.arguments[binding.argument].offset, device.address(binding.pointer()));
    if (runtime::Handle* buffer = launch_.printf_buffer()) {
      store(offsetof(LaunchHeader, printf_buffer), device.address({*buffer, 0}));
      device.stream.fill(device.address({*buffer, 0}), sizeof(std::uint64_t), std::array{std::byte{0}});
    }
    store(offsetof(LaunchHeader, first_group), launch_.groups().first);
    store(offsetof(LaunchHeader, end_group), launch_.groups().end);
    device.stream.launch(code_, {block.data(), block.size()});
  }

  void finish(const runtime::DeviceView& device, Duration time) override {
    launch_.kernel().timings->observe(device.node, launch_.size(), time);
    runtime::Handle* buffer = launch_.printf_buffer();
    if (!buffer) return;
    device.memory.download(device.address({*buffer, 0}), {buffer->host(), buffer->size()});
    launch_.print();
  }

 private:
  const Launch& launch_;
  runtime::DeviceKernel& code_;
};

}  // namespace

// A handle's copy on a GPU is aligned as a buffer is.
PtxVariant ptx_variant(const Launch& launch) {
  const auto& arguments = launch.kernel().info.arguments;
  const auto is_plain = [&](const Binding& own) {
    const auto aliases = [&](const Binding& other) {
      return &other != &own && (arguments[other.argument].reads || arguments[other.argument].writes) &&
             overlap(own.slice.addresses(), other.slice.addresses());
    };
    return own.pointer().offset() % compiler::plain_alignment == 0 &&
           (!arguments[own.argument].writes || std::ranges::none_of(launch.bindings(), aliases));
  };
  const compiler::LaunchHeader& header = launch.header();
  return header.global_offset == compiler::Extent{} &&
                 std::ranges::max(header.global_size) < compiler::plain_id_limit &&
                 std::ranges::all_of(launch.bindings(), is_plain)
             ? PtxVariant::plain
             : PtxVariant::general;
}

std::unique_ptr<runtime::DeviceRun> load_launch(const Launch& launch, runtime::NodeId node,
                                                const runtime::Accelerator& device) {
  KernelRecord& kernel = launch.kernel();
  KernelRecord::OnNode& there = kernel.nodes[node.index()];
  runtime::DeviceKernel* code = nullptr;
  try {
    PtxVariant variant = ptx_variant(launch);
    if (variant == PtxVariant::plain && !device.description.is_cpu &&
        !launch.program().executable().indices_suit_plain_ptx(kernel.id, launch.block()))
      variant = PtxVariant::general;
    std::unique_ptr<runtime::DeviceKernel>& loaded = there.code[static_cast<std::size_t>(variant)];
    if (!loaded && !device.loader) throw runtime::Declined("it runs no OpenCL kernels");
    if (!loaded) loaded = device.loader->load(launch.program().source(kernel.id, variant));
    code = loaded.get();
  } catch (...) {
    there.cannot_load = true;
    throw;
  }
  code->check(launch.block());
  return std::make_unique<LaunchOnDevice>(launch, *code);
}

}  // namespace heddle::commands
