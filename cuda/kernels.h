// PTX modules on one GPU, and their launches.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "compiler/launch_block.h"
#include "cuda/context.h"
#include "runtime/backend/accelerator.h"

namespace heddle::cuda {

// Must outlive the kernels that it loads.
class Kernels {
 public:
  explicit Kernels(Context& context);

  std::unique_ptr<runtime::DeviceKernel> load(const std::string& ptx, const std::string& entry);
  // The kernel is one that `load` gave.
  static void launch(runtime::DeviceKernel& kernel, std::span<std::byte> block, CUstream stream);

 private:
  class Kernel;

  void unload_unused();

  Context& context_;
  compiler::Extent max_groups_;
  compiler::Extent max_group_size_;
  int max_shared_bytes_;
  std::mutex mutex_;              // Guards unused_.
  std::vector<CUmodule> unused_;  // Kernels die on any thread, so their modules wait for the next load.
};

}  // namespace heddle::cuda
