#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>

#include <numbers>

#include "compiler/ptx/components.h"
#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

using namespace llvm::Intrinsic;
using llvm::Value;

// The error of div.full.f32, sqrt.approx.f32 and rsqrt.approx.f32, over their whole range and with denormals kept.
constexpr float full_range_ulps = 2;

bool may_be_approximate(const Value* value) { return llvm::cast<llvm::FPMathOperator>(value)->hasApproxFunc(); }

bool tolerates_full_range_error(const Value* value) {
  return may_be_approximate(value) || llvm::cast<llvm::FPMathOperator>(value)->getFPAccuracy() >= full_range_ulps;
}

ID flushing_form(ID id) {
  switch (id) {
    case nvvm_cos_approx_f: return nvvm_cos_approx_ftz_f;
    case nvvm_div_approx_f: return nvvm_div_approx_ftz_f;
    case nvvm_div_full: return nvvm_div_full_ftz;
    case nvvm_ex2_approx: return nvvm_ex2_approx_ftz;
    case nvvm_lg2_approx_f: return nvvm_lg2_approx_ftz_f;
    case nvvm_rsqrt_approx_f: return nvvm_rsqrt_approx_ftz_f;
    case nvvm_sin_approx_f: return nvvm_sin_approx_ftz_f;
    case nvvm_sqrt_approx_f: return nvvm_sqrt_approx_ftz_f;
    default: return id;
  }
}

class Approximation {
 public:
  explicit Approximation(llvm::Instruction& instruction) : instruction_(instruction), build_(&instruction) {}

  // Null if the instruction is to stay as it is.
  Value* build() {
    if (instruction_.getOpcode() == llvm::Instruction::FDiv) return quotient();
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction_);
    if (call && call->getIntrinsicID() == llvm::Intrinsic::sqrt)
      return tolerates_full_range_error(call) ? apply(nvvm_sqrt_approx_f, {operand(0)}) : nullptr;
    return call && may_be_approximate(call) ? function(call->getIntrinsicID()) : nullptr;
  }

 private:
  Value* quotient() {
    using namespace llvm::PatternMatch;
    if (!tolerates_full_range_error(&instruction_)) return nullptr;
    Value* square = nullptr;
    if (match(operand(1), m_Sqrt(m_Value(square))) && tolerates_full_range_error(operand(1))) {
      if (match(operand(0), m_FPOne())) return apply(nvvm_rsqrt_approx_f, {square});
      if (instruction_.hasAllowReciprocal()) return build_.CreateFMul(operand(0), apply(nvvm_rsqrt_approx_f, {square}));
    }
    return apply(may_be_approximate(&instruction_) ? nvvm_div_approx_f : nvvm_div_full, {operand(0), operand(1)});
  }

  Value* function(ID id) {
    namespace numbers = std::numbers;
    namespace ir = llvm::Intrinsic;
    switch (id) {
      case ir::sin: return apply(nvvm_sin_approx_f, {operand(0)});
      case ir::cos: return apply(nvvm_cos_approx_f, {operand(0)});
      case ir::tan: return apply(nvvm_div_approx_f, {function(ir::sin), function(ir::cos)});
      case ir::exp2: return apply(nvvm_ex2_approx, {operand(0)});
      case ir::exp: return apply(nvvm_ex2_approx, {scaled(operand(0), numbers::log2e)});
      case ir::exp10: return apply(nvvm_ex2_approx, {scaled(operand(0), numbers::ln10 / numbers::ln2)});
      case ir::log2: return apply(nvvm_lg2_approx_f, {operand(0)});
      case ir::log: return scaled(function(ir::log2), numbers::ln2);
      case ir::log10: return scaled(function(ir::log2), numbers::ln2 / numbers::ln10);
      default: return nullptr;
    }
  }

  Value* operand(unsigned index) const { return instruction_.getOperand(index); }

  Value* scaled(Value* value, double factor) {
    return build_.CreateFMul(value, llvm::ConstantFP::get(value->getType(), factor));
  }

  Value* apply(ID id, llvm::ArrayRef<Value*> operands) {
    if (instruction_.getFunction()->getDenormalMode(llvm::APFloat::IEEEsingle()).inputsAreZero())
      id = flushing_form(id);
    return call_by_component(build_, build_.getFloatTy(), id, operands);
  }

  llvm::Instruction& instruction_;
  llvm::IRBuilder<> build_;
};

}  // namespace

void use_approximations(llvm::Module& module) {
  // Divisions first, while the square root under one can still be recognised.
  for (const unsigned opcode : {unsigned{llvm::Instruction::FDiv}, unsigned{llvm::Instruction::Call}})
    for (llvm::Function& function : module)
      for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
        if (instruction.getOpcode() != opcode || !instruction.getType()->getScalarType()->isFloatTy()) continue;
        if (Value* approximate = Approximation(instruction).build()) {
          instruction.replaceAllUsesWith(approximate);
          instruction.eraseFromParent();
        }
      }
}

}  // namespace heddle::compiler::ptx
