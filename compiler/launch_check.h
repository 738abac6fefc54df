// How a launch runs the code of a kernel that is checked: see Configuration::checks_kernels.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "compiler/compiler.h"

namespace heddle::compiler {

// Runs all the parts of one launch, from any number of threads, and remembers their accesses so as to find races.
class LaunchCheck : public CpuRunner {
 public:
  virtual ~LaunchCheck() = default;

  // Once all has run: throws Error if there was a bug after which the kernel ran on.
  virtual void conclude() = 0;
};

// The runner of a checked kernel's CpuCode. On its own, it takes each call for a whole launch.
class CheckedRunner : public CpuRunner {
 public:
  // `read_only` has the indices of the arguments whose memory the program has said that no kernel writes.
  virtual std::unique_ptr<LaunchCheck> start(std::span<const std::size_t> read_only) = 0;

 protected:
  ~CheckedRunner() = default;
};

}  // namespace heddle::compiler
