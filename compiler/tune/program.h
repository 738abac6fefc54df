// A program's CPU code, and the start that is made on it before any launch.
#pragma once

#include <deque>

#include "compiler/tune/kernel_code.h"

namespace heddle::compiler {

// For any number of threads.
class CpuProgram {
 public:
  // `store` and `jobs` outlive this object.
  CpuProgram(CodeStore& store, Jobs& jobs);

  KernelCode& operator[](KernelId kernel) { return kernels_[kernel.index()]; }
  const KernelCode& operator[](KernelId kernel) const { return kernels_[kernel.index()]; }

  // As those of Executable.
  void expect_launches();
  void expect_launches(KernelId kernel);

 private:
  void expect_launches_like(const LaunchHeader& launch);

  const bool recalls_;
  const bool guesses_;  // A program that was built before has shown which code it uses.
  Jobs& jobs_;
  UsageRecord usage_;
  std::deque<KernelCode> kernels_;
};

}  // namespace heddle::compiler
