#include "commands/launch_on_device.h"

#include <algorithm>
#include <cstring>

namespace heddle::commands {
namespace {

using compiler::PtxVariant;

// A kernel that repeats is timed again, and so placed afresh, at ever longer intervals.
constexpr std::uint32_t first_repeats = 64;
constexpr std::uint32_t repeats_growth = 16;
constexpr std::uint32_t most_repeats = 1 << 16;

class LaunchOnDevice final : public runtime::DeviceRun {
 public:
  LaunchOnDevice(const Launch& launch, KernelRecord::OnNode& there, PtxVariant variant, runtime::DeviceKernel& code)
      : launch_(launch), there_(there), variant_(variant), code_(code) {}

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
    if (launch_.kernel().info.uses_program_variables)
      store(offsetof(LaunchHeader, variables), device.address({launch_.program().variables(), 0}));
    store(offsetof(LaunchHeader, first_group), launch_.groups().first);
    store(offsetof(LaunchHeader, end_group), launch_.groups().end);
    device.stream.launch(code_, {block.data(), block.size()});
  }

  void finish(const runtime::DeviceView& device, Duration time) override {
    launch_.kernel().timings->observe(device.node, launch_.size(), time);
    runtime::Handle* buffer = launch_.printf_buffer();
    if (buffer) return print(device, *buffer);
    there_.items.store(launch_.items(), std::memory_order_relaxed);
    there_.time.store(time, std::memory_order_relaxed);
    if (there_.repeats_allowed == 0) there_.repeats_left = there_.repeats_allowed = first_repeats;
    there_.timed_code[static_cast<std::size_t>(variant_)].store(&code_, std::memory_order_release);
  }

  void note_late_burst() override { there_.repeats_left.store(0, std::memory_order_relaxed); }

 private:
  // The buffer begins with the count of the words that have been claimed after it.
  void print(const runtime::DeviceView& device, runtime::Handle& buffer) const {
    std::uint64_t used = 0;
    device.memory.download(device.address({buffer, 0}), {buffer.host(), sizeof used});
    std::memcpy(&used, buffer.host(), sizeof used);
    if (used == 0) return;
    device.memory.download(
        device.address({buffer, sizeof used}),
        {buffer.host() + sizeof used, std::min(used, buffer.size() / sizeof used - 1) * sizeof used});
    launch_.print();
  }

  const Launch& launch_;
  KernelRecord::OnNode& there_;
  const PtxVariant variant_;
  runtime::DeviceKernel& code_;
};

// Makes no PTX. While there is no plain PTX to ask, it gives that variant, which no GPU has loaded.
PtxVariant known_variant(const Launch& launch) {
  const PtxVariant variant = ptx_variant(launch);
  return variant == PtxVariant::plain && launch.kernel().has_plain_ptx.load(std::memory_order_relaxed) &&
                 !launch.program().executable().suits_plain_ptx(launch.kernel().id, launch.block())
             ? PtxVariant::general
             : variant;
}

}  // namespace

// A handle's copy on a GPU is aligned as a buffer is.
PtxVariant ptx_variant(const Launch& launch) {
  const auto is_aligned = [](const Binding& own) { return own.pointer().offset() % compiler::plain_alignment == 0; };
  const compiler::LaunchHeader& header = launch.header();
  return header.is_unaliased != 0 && header.global_offset == compiler::Extent{} &&
                 std::ranges::max(header.global_size) < compiler::plain_id_limit &&
                 std::ranges::all_of(launch.bindings(), is_aligned)
             ? PtxVariant::plain
             : PtxVariant::general;
}

bool is_loaded(const Launch& launch, runtime::NodeId gpu) {
  return launch.kernel().nodes[gpu.index()].is_loaded[static_cast<std::size_t>(known_variant(launch))];
}

std::unique_ptr<runtime::DeviceRun> load_launch(const Launch& launch, runtime::NodeId node,
                                                const runtime::Accelerator& device) {
  KernelRecord& kernel = launch.kernel();
  KernelRecord::OnNode& there = kernel.nodes[node.index()];
  runtime::DeviceKernel* code = nullptr;
  PtxVariant variant = ptx_variant(launch);
  const bool needs_plain_ptx = variant == PtxVariant::plain && !device.description.is_cpu;
  try {
    if (needs_plain_ptx && !launch.program().executable().suits_plain_ptx(kernel.id, launch.block()))
      variant = PtxVariant::general;
    if (needs_plain_ptx) kernel.has_plain_ptx = true;
    std::unique_ptr<runtime::DeviceKernel>& loaded = there.code[static_cast<std::size_t>(variant)];
    if (!loaded && !device.loader) throw runtime::Declined("it runs no OpenCL kernels");
    if (!loaded) loaded = device.loader->load(launch.program().source(kernel.id, variant));
    there.is_loaded[static_cast<std::size_t>(variant)] = true;
    code = loaded.get();
  } catch (...) {
    there.cannot_load = true;
    throw;
  }
  code->check(launch.block());
  return std::make_unique<LaunchOnDevice>(launch, there, variant, *code);
}

runtime::Work::Repeat repeat_launch(const Launch& launch, runtime::NodeId node) {
  constexpr auto relaxed = std::memory_order_relaxed;
  KernelRecord::OnNode& there = launch.kernel().nodes[node.index()];
  const std::uint32_t allowed = there.repeats_allowed.load(relaxed);
  if (allowed == 0) return {};
  const PtxVariant variant = known_variant(launch);
  runtime::DeviceKernel* code = there.timed_code[static_cast<std::size_t>(variant)].load(std::memory_order_acquire);
  if (!code) return {};
  const std::uint32_t left = there.repeats_left.load(relaxed);
  if (left == 0) {
    there.repeats_left = there.repeats_allowed = std::min(allowed * repeats_growth, most_repeats);
    return {};
  }
  there.repeats_left.store(left - 1, relaxed);
  code->check(launch.block());
  const double scale = std::max(1.0, launch.items() / std::max(1.0, there.items.load(relaxed)));
  const std::chrono::duration<double, std::nano> time = there.time.load(relaxed) * scale;
  return {std::make_unique<LaunchOnDevice>(launch, there, variant, *code),
          std::chrono::duration_cast<Duration>(
              std::min<std::chrono::duration<double, std::nano>>(time, std::chrono::hours(1)))};
}

}  // namespace heddle::commands
