// Puts a kernel's code on a device.
#pragma once

#include <memory>
#include <span>
#include <stdexcept>

#include "compiler/compiler.h"

namespace heddle::runtime {

// The device cannot take the work, and has changed nothing.
struct Declined : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// All that another process needs to compile a program for its own processors.
struct PortableProgram {
  compiler::Unit unit;
};

// Each back end takes the form that suits it.
struct KernelSource {
  std::shared_ptr<compiler::Executable> executable;
  std::shared_ptr<const PortableProgram> portable;  // Null if the program was not made to travel.
  compiler::KernelId kernel;
  compiler::PtxVariant variant;
};

// It may be destroyed on any thread.
class DeviceKernel {
 public:
  virtual ~DeviceKernel() = default;

  // Throws Declined if the launch is beyond the device's limits.
  virtual void check(std::span<const std::byte> launch_block) const = 0;
};

class CodeLoader {
 public:
  virtual ~CodeLoader() = default;

  // Throws Declined if the device cannot run the kernel. A GPU's is called by a thread other than the one that issues.
  virtual std::unique_ptr<DeviceKernel> load(const KernelSource& source) = 0;
};

}  // namespace heddle::runtime
