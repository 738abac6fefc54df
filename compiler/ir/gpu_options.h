// The build options that only PTX heeds. The front end notes them on each function, so that program binaries keep them.
#pragma once

#include <llvm/IR/Module.h>

namespace heddle::compiler {

struct GpuOptions {
  bool flushes_denormals = false;  // Of floats.
  unsigned most_registers = 0;     // For a thread; 0 if there is no limit.
};

inline constexpr char flushes_denormals_attribute[] = "heddle-flushes-denormals";
inline constexpr char most_registers_attribute[] = "heddle-most-registers";

inline void note_gpu_options(llvm::Module& module, const GpuOptions& options) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    if (options.flushes_denormals) function.addFnAttr(flushes_denormals_attribute);
    if (options.most_registers != 0)
      function.addFnAttr(most_registers_attribute, std::to_string(options.most_registers));
  }
}

inline GpuOptions gpu_options_of(const llvm::Function& kernel) {
  return {kernel.hasFnAttribute(flushes_denormals_attribute),
          static_cast<unsigned>(kernel.getFnAttributeAsParsedInteger(most_registers_attribute))};
}

}  // namespace heddle::compiler
