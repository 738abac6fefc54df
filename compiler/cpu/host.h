// The processor that this process runs on, as LLVM's code generator sees it.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Target/TargetMachine.h>

#include <memory>

#include "compiler/simd/hardware.h"
#include "support/simd.h"

namespace heddle::compiler {

// For one thread at a time.
class Host {
 public:
  explicit Host(SimdLimit limit);

  llvm::TargetMachine* machine() const { return machine_.get(); }
  const SimdHardware& simd() const { return simd_; }

  // All that machine code made here depends on.
  std::string identity() const;

  // Makes a spir64 module one for this processor. Types keep their layout, and address spaces are all the same memory.
  void adopt(llvm::Module& module) const;
  std::unique_ptr<llvm::MemoryBuffer> emit_object(llvm::Module& module) const;

 private:
  std::unique_ptr<llvm::TargetMachine> machine_;
  SimdHardware simd_;
};

void initialise_native_target();

}  // namespace heddle::compiler
