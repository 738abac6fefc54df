// PTX modules on one GPU, and the grids that launch them.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "cuda/context.h"
#include "cuda/grids.h"
#include "runtime/backend/accelerator.h"

namespace heddle::cuda {

struct Code {
  // Unlike a CUfunction, this can be launched from a thread that has another context, or none.
  CUkernel kernel = nullptr;
  CUfunction function = nullptr;
  std::array<char, 2048> log{};  // The driver may compile, and write here, after the library has been made.
};

// One call of the driver, but for its launch block.
struct GridLaunch {
  const Code* code;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;

  // The driver copies the block before it returns.
  void issue(Context& context, CUstream stream, std::byte* launch_block) const;
  bool operator==(const GridLaunch&) const = default;
};

// Must outlive the kernels that it loads.
class Kernels {
 public:
  explicit Kernels(Context& context);

  std::unique_ptr<runtime::DeviceKernel> load(const std::string& ptx, const std::string& entry);

  // For a kernel that `load` gave. It stays loaded while anyone has a share in this.
  static const std::shared_ptr<Code>& code_of(runtime::DeviceKernel& kernel);
  // Calls `issue` for each of its grids, with the block set to match. Throws Declined if the first fails.
  static void launch(runtime::DeviceKernel& kernel, std::span<std::byte> block,
                     const std::function<void(const GridLaunch&)>& issue);

 private:
  class Kernel;

  void unload_unused();

  Context& context_;
  compiler::Extent max_groups_;
  compiler::Extent max_group_size_;
  int max_shared_bytes_;
  std::mutex mutex_;  // Guards unused_.
  // Kernels die on any thread, so their libraries wait for the next load.
  std::vector<std::pair<CUlibrary, std::unique_ptr<Code>>> unused_;
};

}  // namespace heddle::cuda
