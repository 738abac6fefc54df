#include "compiler/kernel/harden.h"

#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/ir/uses.h"

namespace heddle::compiler {
namespace {

void avoid_zero_divisor(llvm::Instruction& division) {
  llvm::IRBuilder<> builder(&division);
  llvm::Value* divisor = division.getOperand(1);
  division.setOperand(
      1, builder.CreateSelect(builder.CreateIsNull(divisor), llvm::ConstantInt::get(divisor->getType(), 1), divisor));
}

template <class FunctionOrCall>
void allow_undefined_values(FunctionOrCall& subject) {
  subject.removeRetAttr(llvm::Attribute::NoUndef);
  for (unsigned index = 0; index < subject.arg_size(); ++index)
    subject.removeParamAttr(index, llvm::Attribute::NoUndef);
}

void remove_trap(llvm::CallInst& trap) {
  if (auto* end = llvm::dyn_cast<llvm::UnreachableInst>(trap.getNextNode())) {
    llvm::Type* type = trap.getFunction()->getReturnType();
    llvm::IRBuilder<>(end).CreateRet(type->isVoidTy() ? nullptr : llvm::Constant::getNullValue(type));
    end->eraseFromParent();
  }
  trap.eraseFromParent();
}

}  // namespace

void harden(llvm::Module& module) {
  for (llvm::Function& function : module) {
    allow_undefined_values(function);
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (instruction.isIntDivRem()) avoid_zero_divisor(instruction);
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) allow_undefined_values(*call);
    }
    for (const llvm::StringRef name : {"llvm.trap", "llvm.debugtrap"})
      for (llvm::CallInst* trap : calls_in(function, name)) remove_trap(*trap);
  }
}

}  // namespace heddle::compiler
