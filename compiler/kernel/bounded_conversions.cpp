#include "compiler/kernel/bounded_conversions.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include <cmath>

#include "compiler/ir/uses.h"

namespace heddle::compiler {
namespace {

struct FloatBounds {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
};

// Of its values other than NaNs. It is no NaN if either bound is finite.
FloatBounds bounds_of_float(const llvm::Value* value) {
  namespace ir = llvm::Intrinsic;
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  const ir::ID id = intrinsic_of(*value);
  if (llvm::is_contained({ir::floor, ir::ceil, ir::trunc, ir::rint, ir::round, ir::roundeven}, id)) {
    const FloatBounds before = bounds_of_float(call->getArgOperand(0));
    return {std::floor(before.low), std::ceil(before.high)};
  }
  const llvm::APFloat* constant = nullptr;
  if ((id != ir::minnum && id != ir::maxnum) ||
      !llvm::PatternMatch::match(call->getArgOperand(1), llvm::PatternMatch::m_APFloat(constant)) || constant->isNaN())
    return {};
  const FloatBounds before = bounds_of_float(call->getArgOperand(0));
  const double bound = constant->convertToDouble();
  return id == ir::minnum ? FloatBounds{std::min(before.low, bound), std::min(before.high, bound)}
                          : FloatBounds{std::max(before.low, bound), std::max(before.high, bound)};
}

}  // namespace

void simplify_bounded_conversions(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
      const bool is_signed = intrinsic_of(instruction) == llvm::Intrinsic::fptosi_sat;
      if (!is_signed && intrinsic_of(instruction) != llvm::Intrinsic::fptoui_sat) continue;
      llvm::Value* real = instruction.getOperand(0);
      const auto [low, high] = bounds_of_float(real);
      if (low >= (is_signed ? INT32_MIN : 0) && high <= INT32_MAX)
        replace_and_erase(instruction, llvm::IRBuilder<>(&instruction).CreateFPToSI(real, instruction.getType()));
    }
  }
}

}  // namespace heddle::compiler
