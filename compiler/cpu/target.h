// The processor that the passes make code for.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <memory>

#include "compiler/vectorise/hardware.h"

namespace heddle::compiler {

// For one thread at a time.
class CpuTarget {
 public:
  explicit CpuTarget(std::unique_ptr<llvm::TargetMachine> machine);

  llvm::TargetMachine* machine() const { return machine_.get(); }
  const SimdHardware& simd() const { return simd_; }

  // Makes a spir64 module one for this processor. Types keep their layout, and address spaces are all the same memory.
  void adopt(llvm::Module& module) const;

 private:
  std::unique_ptr<llvm::TargetMachine> machine_;
  SimdHardware simd_;
};

}  // namespace heddle::compiler
