#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/ir/uses.h"
#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {

void fuse_contractions(llvm::Module& module) {
  for (llvm::Function& function : module)
    for (llvm::Instruction& sum : llvm::make_early_inc_range(llvm::instructions(function)))
      if (intrinsic_of(sum) == llvm::Intrinsic::fmuladd)
        replace_and_erase(
            sum, llvm::IRBuilder<>(&sum).CreateFMA(sum.getOperand(0), sum.getOperand(1), sum.getOperand(2), &sum));
}

void flush_denormals(llvm::Module& module) {
  const auto is_half = [](const llvm::Value& value) { return value.getType()->getScalarType()->isHalfTy(); };
  for (const llvm::Function& function : module)
    if (llvm::any_of(llvm::instructions(function), is_half)) return;
  for (llvm::Function& function : module)
    if (!function.isDeclaration()) function.addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
}

}  // namespace heddle::compiler::ptx
