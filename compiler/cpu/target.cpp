#include "compiler/cpu/target.h"

#include <llvm/MC/MCSubtargetInfo.h>

#include "compiler/cpu/x86.h"

namespace heddle::compiler {

CpuTarget::CpuTarget(std::unique_ptr<llvm::TargetMachine> machine) : machine_(std::move(machine)) {
  const llvm::Triple& triple = machine_->getTargetTriple();
  if (triple.isX86()) simd_ = x86::hardware_of(*machine_->getMCSubtargetInfo());
  if (triple.isAArch64()) simd_ = {.registers = 32, .has_fma = true, .halves = HalfSupport::conversions};
}

void CpuTarget::adopt(llvm::Module& module) const {
  module.setTargetTriple(machine_->getTargetTriple());
  module.setDataLayout(machine_->createDataLayout());
  for (llvm::Function& function : module) {
    if (function.isIntrinsic()) continue;
    function.setDSOLocal(!function.isDeclaration());
    for (const char* name : {"target-cpu", "target-features", "min-legal-vector-width", "frame-pointer"})
      function.removeFnAttr(name);
    function.addFnAttr("prefer-vector-width", std::to_string(simd_.register_bits));
    function.setDoesNotThrow();
  }
}

}  // namespace heddle::compiler
