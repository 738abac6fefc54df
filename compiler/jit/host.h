// The processor that this process runs on, as LLVM's code generator sees it.
#pragma once

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>

#include <string>

#include "compiler/cpu/target.h"
#include "support/simd.h"

namespace heddle::compiler {

// For one thread at a time.
class Host {
 public:
  explicit Host(SimdLimit limit);

  const CpuTarget& target() const { return target_; }
  std::string emit_object(llvm::Module& module);

 private:
  CpuTarget target_;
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
