#include "compiler/cpu/rounding.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/ir/uses.h"

namespace heddle::compiler {
namespace {

namespace pattern = llvm::PatternMatch;
using llvm::Instruction;
using llvm::Value;

// Of two zeros it gives the second, and of two NaNs the first.
void choose_by_selects(llvm::CallInst& extreme, llvm::CmpInst::Predicate first_wins) {
  llvm::IRBuilder<> builder(&extreme);
  Value* x = extreme.getArgOperand(0);
  Value* y = extreme.getArgOperand(1);
  replace_and_erase(extreme, builder.CreateSelect(builder.CreateFCmpUNO(y, y), x,
                                                  builder.CreateSelect(builder.CreateFCmp(first_wins, x, y), x, y)));
}

// Returns whether it rounds alike in every variant.
bool decide_rounding_of(Instruction& instruction, const SimdHardware& hardware) {
  auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (!llvm::isa<llvm::FPMathOperator>(instruction)) return true;
  if (instruction.getFastMathFlags().any()) return false;
  if (instruction.getOpcode() == Instruction::FDiv) {
    if (hardware.estimate_rsqrt && llvm::cast<llvm::FPMathOperator>(instruction).getFPAccuracy() > 0 &&
        pattern::match(&instruction, pattern::m_FDiv(pattern::m_FPOne(), pattern::m_Sqrt(pattern::m_Value()))))
      return false;
    instruction.setMetadata(llvm::LLVMContext::MD_fpmath, nullptr);
  } else if (call && call->getIntrinsicID() == llvm::Intrinsic::minnum) {
    choose_by_selects(*call, llvm::CmpInst::FCMP_OLT);
  } else if (call && call->getIntrinsicID() == llvm::Intrinsic::maxnum) {
    choose_by_selects(*call, llvm::CmpInst::FCMP_OGT);
  }
  return true;
}

}  // namespace

void decide_contraction(llvm::Module& module, const SimdHardware& hardware) {
  for (llvm::Function& function : module) {
    for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
      if (!pattern::match(&instruction, pattern::m_Intrinsic<llvm::Intrinsic::fmuladd>())) continue;
      llvm::IRBuilder<> builder(&instruction);
      builder.setFastMathFlags(instruction.getFastMathFlags());
      Value* a = instruction.getOperand(0);
      Value* b = instruction.getOperand(1);
      Value* c = instruction.getOperand(2);
      const bool fuses = hardware.has_fma || a->getType()->getScalarType()->isHalfTy();  // See halves.h.
      replace_and_erase(instruction,
                        fuses ? builder.CreateFMA(a, b, c) : builder.CreateFAdd(builder.CreateFMul(a, b), c));
    }
  }
}

bool decide_rounding(llvm::Module& module, const SimdHardware& hardware) {
  bool rounds_alike = true;
  for (llvm::Function& function : module)
    for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function)))
      rounds_alike &= decide_rounding_of(instruction, hardware);
  return rounds_alike;
}

}  // namespace heddle::compiler
