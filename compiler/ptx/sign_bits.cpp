#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/uses.h"
#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

bool changes_only_the_sign(const llvm::Instruction& instruction) {
  return instruction.getOpcode() == llvm::Instruction::FNeg || intrinsic_of(instruction) == llvm::Intrinsic::fabs ||
         intrinsic_of(instruction) == llvm::Intrinsic::copysign;
}

// Whether it reaches anything but arithmetic, which may give any NaN anyway, and takes a change of sign for free.
bool has_visible_bits(const llvm::Instruction& result) {
  llvm::SmallSetVector<const llvm::Instruction*, 8> copies;
  copies.insert(&result);
  for (std::size_t i = 0; i < copies.size(); ++i) {
    for (const llvm::User* user : copies[i]->users()) {
      const auto& use = *llvm::cast<llvm::Instruction>(user);
      if (changes_only_the_sign(use) ||
          llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::FreezeInst, llvm::ExtractElementInst,
                    llvm::InsertElementInst, llvm::ShuffleVectorInst>(use))
        copies.insert(&use);
      else if (!llvm::isa<llvm::BinaryOperator, llvm::FCmpInst, llvm::FPExtInst, llvm::FPTruncInst,
                          llvm::IntrinsicInst>(use))
        return true;
    }
  }
  return false;
}

void change_sign_as_integer(llvm::Instruction& instruction) {
  llvm::IRBuilder<> build(&instruction);
  llvm::Type* type = instruction.getType();
  const llvm::APInt sign = llvm::APInt::getSignMask(type->getScalarSizeInBits());
  const auto bits = [&](unsigned operand) {
    return build.CreateBitCast(instruction.getOperand(operand),
                               type->getWithNewType(build.getIntNTy(sign.getBitWidth())));
  };
  llvm::Value* result = instruction.getOpcode() == llvm::Instruction::FNeg ? build.CreateXor(bits(0), sign)
                                                                           : build.CreateAnd(bits(0), ~sign);
  if (intrinsic_of(instruction) == llvm::Intrinsic::copysign)
    result = build.CreateOr(result, build.CreateAnd(bits(1), sign));
  replace_and_erase(instruction, build.CreateBitCast(result, type));
}

}  // namespace

void keep_bits_of_nans(llvm::Module& module) {
  for (llvm::Function& function : module) {
    std::vector<llvm::Instruction*> visible;
    for (llvm::Instruction& instruction : llvm::instructions(function))
      if (changes_only_the_sign(instruction) && has_visible_bits(instruction)) visible.push_back(&instruction);
    for (llvm::Instruction* instruction : visible) change_sign_as_integer(*instruction);
  }
}

}  // namespace heddle::compiler::ptx
