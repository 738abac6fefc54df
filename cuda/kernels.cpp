#include "cuda/kernels.h"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <utility>

#include "cuda/grids.h"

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

Extent limits(CUdevice device, CUdevice_attribute x, CUdevice_attribute y, CUdevice_attribute z) {
  const auto limit = [&](CUdevice_attribute name) {
    return static_cast<std::uint64_t>(device_attribute(device, name));
  };
  return {limit(x), limit(y), limit(z)};
}

}  // namespace

class Kernels::Kernel final : public runtime::DeviceKernel {
 public:
  Kernel(Kernels& owner, CUmodule module) : owner_(owner), module_(module) {}
  ~Kernel() override {
    const std::scoped_lock lock(owner_.mutex_);
    owner_.unused_.push_back(module_);
  }

  void find(const std::string& entry) {
    owner_.context_.call(&Driver::module_function, &function_, module_, entry.c_str());
    owner_.context_.call(&Driver::function_attribute, &max_threads_, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                         function_);
  }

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

  void launch(std::span<std::byte> block, CUstream stream) {
    const LaunchHeader header = header_of(block);
    bool has_begun = false;
    try {
      allow_shared_bytes(header.local_bytes);
      for (const Grid& grid : cut_into_grids(header, owner_.max_groups_)) {
        launch_grid(grid, block, header.local_bytes, stream);
        has_begun = true;
      }
    } catch (const DriverError& error) {
      if (has_begun) throw;
      throw Declined(error.what());
    }
  }

 private:
  void allow_shared_bytes(std::uint64_t bytes) {
    if (bytes <= allowed_shared_bytes_) return;
    owner_.context_.call(&Driver::set_function_attribute, function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                         static_cast<int>(bytes));
    allowed_shared_bytes_ = bytes;
  }

  // The driver copies the parameters before it returns.
  void launch_grid(const Grid& grid, std::span<std::byte> block, std::uint64_t shared_bytes, CUstream stream) {
    const auto narrow = [](std::uint64_t value) { return static_cast<unsigned>(value); };
    std::memcpy(block.data() + offsetof(LaunchHeader, first_group), &grid.first_group, sizeof grid.first_group);
    void* parameter = block.data();
    owner_.context_.call(&Driver::launch, function_, narrow(grid.groups[0]), narrow(grid.groups[1]),
                         narrow(grid.groups[2]), narrow(grid.group_size[0]), narrow(grid.group_size[1]),
                         narrow(grid.group_size[2]), narrow(shared_bytes), stream, &parameter, nullptr);
  }

  Kernels& owner_;
  CUmodule module_;
  CUfunction function_ = nullptr;
  int max_threads_ = 0;
  std::uint64_t allowed_shared_bytes_ = shared_bytes_without_opt_in;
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
  std::array<char, 2048> log{};
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  CUmodule module = nullptr;
  try {
    context_.call(&Driver::load_module, &module, ptx.c_str(), static_cast<unsigned>(options.size()), options.data(),
                  values.data());
  } catch (const DriverError& error) {
    throw Declined(fmt::format("{} {}", error.what(), log.data()));
  }
  auto kernel = std::make_unique<Kernel>(*this, module);
  kernel->find(entry);
  return kernel;
}

void Kernels::launch(runtime::DeviceKernel& kernel, std::span<std::byte> block, CUstream stream) {
  static_cast<Kernel&>(kernel).launch(block, stream);
}

void Kernels::unload_unused() {
  std::unique_lock lock(mutex_);
  const std::vector<CUmodule> unused = std::exchange(unused_, {});
  lock.unlock();
  for (CUmodule module : unused) context_.call(&Driver::unload_module, module);
}

}  // namespace heddle::cuda
