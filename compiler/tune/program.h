// A program's CPU code, and the start that is made on it before any launch.
//
// Compiling a kernel often takes longer than running it, so it starts early:
// - A program that has run before loads the code that it used then, as tuning left it, and guesses nothing.
// - A new program of a few kernels gets the code for a large launch on a spare core. In a larger one, each kernel gets
//   that as it is created.
// - While one launch waits for its code, idle cores make the other kernels' code for the same range.
// - In a lull, each kernel that has had no launch gets its general code, which serves any range and local size.
// Kernels with images are not guessed, since their code depends on the images' formats.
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
