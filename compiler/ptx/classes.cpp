#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include <bit>

#include "compiler/ir/uses.h"
#include "compiler/ptx/passes.h"

namespace heddle::compiler::ptx {
namespace {

// Null unless the classes are neighbours, hold no NaN, and do not tell the zeros apart.
llvm::Value* as_comparisons(llvm::Instruction& test) {
  llvm::Value* x = test.getOperand(0);
  const llvm::fltSemantics& format = x->getType()->getScalarType()->getFltSemantics();
  const std::uint64_t classes = llvm::cast<llvm::ConstantInt>(test.getOperand(1))->getZExtValue();
  if (!llvm::isShiftedMask_64(classes) || (classes & llvm::fcNan) != 0 || std::popcount(classes & llvm::fcZero) == 1 ||
      test.getFunction()->getDenormalMode(format) != llvm::DenormalMode::getIEEE())
    return nullptr;
  llvm::APFloat largest_denormal = llvm::APFloat::getSmallestNormalized(format);
  largest_denormal.next(/*nextDown=*/true);
  // The lowest value of each class, in the order of their bits. Negated, they are the highest in the opposite order.
  const std::array lowest = {llvm::APFloat::getInf(format, true),
                             llvm::APFloat::getLargest(format, true),
                             -largest_denormal,
                             llvm::APFloat::getZero(format),
                             llvm::APFloat::getZero(format),
                             llvm::APFloat::getSmallest(format),
                             llvm::APFloat::getSmallestNormalized(format),
                             llvm::APFloat::getInf(format)};
  const std::uint64_t places = classes / llvm::fcNegInf;
  const auto first = static_cast<std::size_t>(std::countr_zero(places));
  const auto end = static_cast<std::size_t>(std::bit_width(places));
  llvm::IRBuilder<> build(&test);
  llvm::Value* above = build.CreateFCmpOGE(x, llvm::ConstantFP::get(x->getType(), lowest.at(first)));
  return build.CreateAnd(above,
                         build.CreateFCmpOLE(x, llvm::ConstantFP::get(x->getType(), -lowest.at(lowest.size() - end))));
}

}  // namespace

void compare_for_classes(llvm::Module& module) {
  for (llvm::Function& function : module)
    for (llvm::Instruction& test : llvm::make_early_inc_range(llvm::instructions(function)))
      if (intrinsic_of(test) == llvm::Intrinsic::is_fpclass)
        if (llvm::Value* comparisons = as_comparisons(test)) replace_and_erase(test, comparisons);
}

}  // namespace heddle::compiler::ptx
