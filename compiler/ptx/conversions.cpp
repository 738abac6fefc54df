#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/ir/uses.h"
#include "compiler/ptx/components.h"
#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {

void saturate_in_hardware(llvm::Module& module) {
  namespace ir = llvm::Intrinsic;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
      const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
      if (!call || !llvm::is_contained({ir::fptosi_sat, ir::fptoui_sat}, call->getIntrinsicID()) ||
          !call->getType()->isIntOrIntVectorTy(32) || !call->getArgOperand(0)->getType()->getScalarType()->isFloatTy())
        continue;
      const ir::ID native = call->getIntrinsicID() == ir::fptosi_sat ? ir::nvvm_f2i_rz : ir::nvvm_f2ui_rz;
      llvm::IRBuilder<> build(&instruction);
      replace_and_erase(instruction, call_by_component(build, build.getInt32Ty(), native, call->getArgOperand(0)));
    }
  }
}

}  // namespace heddle::compiler::ptx
