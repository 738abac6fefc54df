#include "cuda/kernels.h"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <utility>

namespace heddle::cuda {
namespace {

using compiler::Extent;
using compiler::LaunchHeader;
using runtime::Declined;

constexpr std::uint64_t shared_bytes_without_opt_in = 48 << 10;

LaunchHeader header_of(std::span<const std::byte> block) {
  LaunchHeader header;
  std::memcpy(&header, block.data(), sizeof header);
  return header;
}

Extent limits(CUdevice device, Enumerator x, Enumerator y, Enumerator z) {
  const auto limit = [&](Enumerator name) { return static_cast<std::uint64_t>(device_attribute(device, name)); };
  return {limit(x), limit(y), limit(z)};
}

}  // namespace

void GridLaunch::issue(Context& context, CUstream stream, std::byte* launch_block) const {
  void* parameter = launch_block;
  context.call_as_guest(&Driver::launch, reinterpret_cast<CUfunction>(code->kernel), grid[0], grid[1], grid[2],
                        block[0], block[1], block[2], shared_bytes, stream, &parameter, nullptr);
}

class Kernels::Kernel final : public runtime::DeviceKernel {
 public:
  Kernel(Kernels& owner, std::shared_ptr<Code> loaded) : code(std::move(loaded)), owner_(owner) {
    owner_.context_.call(&Driver::function_attribute, &max_threads_, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                         code->function);
  }

  const std::shared_ptr<Code> code;

  void check(std::span<const std::byte> block) const override {
    const LaunchHeader header = header_of(block);
    const Extent& size = header.local_size;
    for (std::size_t axis = 0; axis < size.size(); ++axis)
      if (size[axis] > owner_.max_group_size_[axis])
        throw Declined(fmt::format("a work-group of {} in dimension {} is too long", size[axis], axis));
    if (std::cmp_greater(size[0] * size[1] * size[2], max_threads_))
      throw Declined(fmt::format("the kernel's registers allow work-groups of only {}", max_threads_));
    if (std::cmp_greater(header.local_bytes, owner_.max_shared_bytes_))
      throw Declined(fmt::format("{} bytes of local memory are more than it has", header.local_bytes));
  }

  void launch(std::span<std::byte> block, const std::function<void(const GridLaunch&)>& issue) {
    const auto narrow = [](const Extent& extent) {
      return std::array{static_cast<unsigned>(extent[0]), static_cast<unsigned>(extent[1]),
                        static_cast<unsigned>(extent[2])};
    };
    const LaunchHeader header = header_of(block);
    bool has_begun = false;
    try {
      allow_shared_bytes(header.local_bytes);
      for (const Grid& grid : cut_into_grids(header, owner_.max_groups_)) {
        std::memcpy(block.data() + offsetof(LaunchHeader, first_group), &grid.first_group, sizeof grid.first_group);
        issue({code.get(), narrow(grid.groups), narrow(grid.group_size), static_cast<unsigned>(header.local_bytes)});
        has_begun = true;
      }
    } catch (const DriverError& error) {
      if (has_begun) throw;
      throw Declined(error.what());
    }
  }

 private:
  void allow_shared_bytes(std::uint64_t bytes) {
    if (bytes <= allowed_shared_bytes_.load(std::memory_order_acquire)) return;
    const std::scoped_lock lock(owner_.mutex_);  // Each stream may have a thread here, and the limit must only rise.
    if (bytes <= allowed_shared_bytes_) return;
    owner_.context_.call_as_guest(&Driver::set_kernel_attribute, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                  static_cast<int>(bytes), code->kernel, owner_.context_.device());
    allowed_shared_bytes_ = bytes;
  }

  Kernels& owner_;
  int max_threads_ = 0;
  std::atomic<std::uint64_t> allowed_shared_bytes_ = shared_bytes_without_opt_in;
};

Kernels::Kernels(Context& context)
    : context_(context),
      max_groups_(limits(context.device(), CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
                         CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)),
      max_group_size_(limits(context.device(), CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
                             CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)),
      max_shared_bytes_(device_attribute(context.device(), CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)) {}

std::unique_ptr<runtime::DeviceKernel> Kernels::load(const std::string& ptx, const std::string& entry) {
  unload_unused();
  auto made = std::make_unique<Code>();
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values{made->log.data(), reinterpret_cast<void*>(made->log.size() - 1)};
  const auto declining = [log = made->log.data()](auto action) {
    try {
      action();
    } catch (const DriverError& error) {
      throw Declined(fmt::format("{} {}", error.what(), log));
    }
  };
  CUlibrary library = nullptr;
  declining([&] {
    context_.call(&Driver::load_library, &library, ptx.c_str(), options.data(), values.data(),
                  static_cast<unsigned>(options.size()), nullptr, nullptr, 0U);
  });
  const std::shared_ptr<Code> code(made.release(), [this, library](Code* unused) {
    const std::scoped_lock lock(mutex_);
    unused_.emplace_back(library, unused);
  });
  declining([&] {
    context_.call(&Driver::library_kernel, &code->kernel, library, entry.c_str());
    context_.call(&Driver::kernel_function, &code->function, code->kernel);
  });
  return std::make_unique<Kernel>(*this, code);
}

const std::shared_ptr<Code>& Kernels::code_of(runtime::DeviceKernel& kernel) {
  return static_cast<Kernel&>(kernel).code;
}

void Kernels::launch(runtime::DeviceKernel& kernel, std::span<std::byte> block,
                     const std::function<void(const GridLaunch&)>& issue) {
  static_cast<Kernel&>(kernel).launch(block, issue);
}

void Kernels::unload_unused() {
  std::unique_lock lock(mutex_);
  const auto unused = std::exchange(unused_, {});
  lock.unlock();
  for (const auto& [library, code] : unused) context_.call(&Driver::unload_library, library);
}

}  // namespace heddle::cuda
