// The processor that this process runs on, as LLVM's code generator sees it.
#pragma once

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <memory>
#include <string>

#include "compiler/simd/hardware.h"
#include "support/simd.h"

namespace heddle::compiler {

// For one thread at a time.
class Host {
 public:
  explicit Host(SimdLimit limit);

  llvm::TargetMachine* machine() const { return machine_.get(); }
  const SimdHardware& simd() const { return simd_; }

  // Makes a spir64 module one for this processor. Types keep their layout, and address spaces are all the same memory.
  void adopt(llvm::Module& module) const;
  std::string emit_object(llvm::Module& module);

 private:
  std::unique_ptr<llvm::TargetMachine> machine_;
  SimdHardware simd_;
  llvm::SmallString<0> object_;
  llvm::raw_svector_ostream object_stream_{object_};
  llvm::legacy::PassManager code_generator_;  // Writes to object_stream_.
};

// Lends `work` a Host. They are kept for reuse, as setting one up is a quarter of the time of a small kernel's build.
void with_host(SimdLimit limit, llvm::function_ref<void(Host&)> work);

// All that machine code made here depends on, beside the SimdLimit.
const std::string& host_identity();

void initialise_native_target();

}  // namespace heddle::compiler
