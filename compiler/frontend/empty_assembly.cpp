#include "compiler/frontend/empty_assembly.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>

namespace heddle::compiler {
namespace {

void call_fence(llvm::Instruction& before) {
  constexpr unsigned local_and_global = 3;
  llvm::IRBuilder<> builder(&before);
  llvm::FunctionCallee fence =
      before.getModule()->getOrInsertFunction("_Z9mem_fencej", builder.getVoidTy(), builder.getInt32Ty());
  llvm::cast<llvm::Function>(fence.getCallee())->setCallingConv(llvm::CallingConv::SPIR_FUNC);
  builder.CreateCall(fence, builder.getInt32(local_and_global))->setCallingConv(llvm::CallingConv::SPIR_FUNC);
}

}  // namespace

void remove_empty_assembly(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      const auto* assembly = call ? llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand()) : nullptr;
      if (!assembly || !assembly->getAsmString().trim().empty() || !call->getType()->isVoidTy()) continue;
      if (assembly->getConstraintString().contains("~{memory}")) call_fence(*call);
      call->eraseFromParent();
    }
  }
}

}  // namespace heddle::compiler
