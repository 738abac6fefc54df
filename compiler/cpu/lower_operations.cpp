#include "compiler/cpu/lower_operations.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/ir/address_space.h"
#include "compiler/ir/uses.h"
#include "compiler/vectorise/operations.h"

namespace heddle::compiler {
namespace {

namespace pattern = llvm::PatternMatch;
using llvm::Instruction;
using llvm::Value;

bool is_signed(const Instruction& division) {
  return division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem;
}

bool is_remainder(const Instruction& division) {
  return division.getOpcode() == Instruction::SRem || division.getOpcode() == Instruction::URem;
}

// SIMD units do not divide integers, but a double holds the quotient of 32-bit ones closely enough to truncate.
void divide_as_doubles(Instruction& division) {
  llvm::IRBuilder<> builder(&division);
  llvm::Type* type = division.getType();
  llvm::Type* doubles = type->getWithNewType(builder.getDoubleTy());
  const auto convert = [&](unsigned operand) {
    return builder.CreateCast(is_signed(division) ? Instruction::SIToFP : Instruction::UIToFP,
                              division.getOperand(operand), doubles);
  };
  Value* result = builder.CreateCast(is_signed(division) ? Instruction::FPToSI : Instruction::FPToUI,
                                     builder.CreateFDiv(convert(0), convert(1)), type);
  if (is_remainder(division))
    result = builder.CreateSub(division.getOperand(0), builder.CreateMul(result, division.getOperand(1)));
  replace_and_erase(division, result);
}

// For unsigned numbers below 2^52. Those are the low bits of a double that is 2^52 more, which needs no conversion.
Value* divide_small_longs(llvm::IRBuilder<>& builder, Value* dividend, Value* divisor) {
  llvm::Type* type = dividend->getType();
  llvm::Constant* offset = llvm::ConstantFP::get(type->getWithNewType(builder.getDoubleTy()), 0x1p52);
  Value* offset_bits = builder.CreateBitCast(offset, type);
  const auto convert = [&](Value* x) {
    return builder.CreateFSub(builder.CreateBitCast(builder.CreateAdd(x, offset_bits), offset->getType()), offset);
  };
  Value* quotient = builder.CreateFDiv(convert(dividend), convert(divisor));
  Value* nearest = builder.CreateFAdd(quotient, offset);
  Value* went_up = builder.CreateFCmpOGT(builder.CreateFSub(nearest, offset), quotient);
  return builder.CreateAdd(builder.CreateSub(builder.CreateBitCast(nearest, type), offset_bits),
                           builder.CreateSExt(went_up, type));
}

// Most 64-bit numbers are sizes and indices. The division stays, for the vectors that have a larger or a negative one.
void add_path_for_small_longs(Instruction& division) {
  constexpr unsigned exact_bits = 52;
  llvm::IRBuilder<> builder(&division);
  llvm::Type* type = division.getType();
  Value* dividend = builder.CreateFreeze(division.getOperand(0));
  Value* divisor = builder.CreateFreeze(division.getOperand(1));
  Value* bits = builder.CreateOr(dividend, builder.CreateSub(divisor, llvm::ConstantInt::get(type, 1)));
  Value* are_small = builder.CreateIsNull(builder.CreateOrReduce(builder.CreateLShr(bits, exact_bits)));
  Instruction* quick_end = nullptr;
  Instruction* slow_end = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(are_small, division.getIterator(), &quick_end, &slow_end,
                                      llvm::MDBuilder(builder.getContext()).createLikelyBranchWeights());
  llvm::PHINode* result = llvm::PHINode::Create(type, 2, "", division.getIterator());
  division.replaceAllUsesWith(result);
  division.moveBefore(slow_end->getIterator());
  builder.SetInsertPoint(quick_end);
  Value* quick = divide_small_longs(builder, dividend, divisor);
  if (is_remainder(division)) quick = builder.CreateSub(dividend, builder.CreateMul(quick, divisor));
  result->addIncoming(quick, quick_end->getParent());
  result->addIncoming(&division, slow_end->getParent());
}

void guard_division(Instruction& division) {
  const llvm::APInt* known = nullptr;
  if (pattern::match(division.getOperand(1), pattern::m_APInt(known)) && !known->isZero() && !known->isAllOnes())
    return;
  llvm::Type* type = division.getType();
  if (length_of(&division) >= 4 && type->getScalarSizeInBits() == 64) add_path_for_small_longs(division);
  llvm::IRBuilder<> builder(&division);
  Value* dividend = builder.CreateFreeze(division.getOperand(0));
  Value* divisor = builder.CreateFreeze(division.getOperand(1));
  Value* traps = builder.CreateIsNull(divisor);
  if (is_signed(division)) {
    Value* lowest = llvm::ConstantInt::get(type, llvm::APInt::getSignedMinValue(type->getScalarSizeInBits()));
    traps = builder.CreateOr(traps,
                             builder.CreateAnd(builder.CreateICmpEQ(dividend, lowest),
                                               builder.CreateICmpEQ(divisor, llvm::Constant::getAllOnesValue(type))));
  }
  division.setOperand(0, dividend);
  division.setOperand(1, builder.CreateSelect(traps, llvm::ConstantInt::get(type, 1), divisor));
  if (type->isVectorTy() && type->getScalarSizeInBits() <= 32) divide_as_doubles(division);
}

// LLVM would convert a lane at a time.
void saturate_by_selects(Instruction& conversion, bool is_signed) {
  llvm::IRBuilder<> builder(&conversion);
  Value* x = conversion.getOperand(0);
  if (x->getType()->getScalarType()->isHalfTy())  // No half is near the limits.
    x = builder.CreateFPExt(x, x->getType()->getWithNewType(builder.getFloatTy()));
  llvm::Type* type = conversion.getType();
  const unsigned bits = type->getScalarSizeInBits();
  const double past_highest = std::ldexp(1.0, static_cast<int>(is_signed ? bits - 1 : bits));
  Value* lowest = llvm::ConstantFP::get(x->getType(), is_signed ? -past_highest : 0);
  Value* raised = builder.CreateSelect(builder.CreateFCmpOGT(x, lowest), x, lowest);
  Value* result = builder.CreateSelect(
      builder.CreateFCmpOGE(x, llvm::ConstantFP::get(x->getType(), past_highest)),
      llvm::ConstantInt::get(type, is_signed ? llvm::APInt::getSignedMaxValue(bits) : llvm::APInt::getMaxValue(bits)),
      builder.CreateCast(is_signed ? Instruction::FPToSI : Instruction::FPToUI, raised, type));
  if (is_signed) result = builder.CreateSelect(builder.CreateFCmpORD(x, x), result, llvm::Constant::getNullValue(type));
  replace_and_erase(conversion, result);
}

void lower_local_atomic(Instruction& atomic) {
  if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&atomic)) {
    if (update->getPointerAddressSpace() == local_space) llvm::lowerAtomicRMWInst(update);
  } else if (auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&atomic)) {
    if (exchange->getPointerAddressSpace() == local_space) llvm::lowerAtomicCmpXchgInst(exchange);
  }
}

// One Newton step with fused operations brings the processor's estimate within the 2 ULP of rsqrt, in a fifth of the
// time of a square root and a division.
void estimate_reciprocal_root(Instruction& division, const SimdHardware& hardware) {
  const unsigned lanes = hardware.word_lanes();
  Value* radicand = nullptr;
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(division.getType());
  if (!type || !type->getElementType()->isFloatTy() || type->getNumElements() % lanes != 0 ||
      !pattern::match(&division, pattern::m_FDiv(pattern::m_FPOne(), pattern::m_Sqrt(pattern::m_Value(radicand)))) ||
      (llvm::cast<llvm::FPMathOperator>(division).getFPAccuracy() < 2 && !division.hasApproxFunc()))
    return;
  llvm::IRBuilder<> builder(&division);
  replace_and_erase(division, in_slices(builder, radicand, lanes, [&](llvm::ArrayRef<Value*> slice) {
                      Value* x = slice.front();
                      const auto constant = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
                      Value* estimate = hardware.estimate_rsqrt(builder, x);
                      Value* error =
                          builder.CreateFMA(builder.CreateFNeg(builder.CreateFMul(x, estimate)), estimate, constant(1));
                      Value* refined = builder.CreateFMA(builder.CreateFMul(estimate, constant(0.5)), error, estimate);
                      return builder.CreateSelect(builder.CreateFCmpORD(error, error), refined,
                                                  estimate);  // Exact at 0 and infinity.
                    }));
}

}  // namespace

void forget_alignments(llvm::Module& module) {
  constexpr llvm::Align harmless = llvm::Align::Constant<8>();  // No instruction for this many bytes needs alignment.
  const auto lower_parameters = [&](auto& subject) {
    for (unsigned index = 0; index < subject.arg_size(); ++index) {
      const llvm::AttributeSet attributes = subject.getAttributes().getParamAttrs(index);
      if (attributes.hasAttribute(llvm::Attribute::ByVal) || attributes.getAlignment().valueOrOne() <= harmless)
        continue;
      subject.removeParamAttr(index, llvm::Attribute::Alignment);
      subject.addParamAttr(index, llvm::Attribute::getWithAlignment(module.getContext(), harmless));
    }
  };
  for (llvm::Function& function : module) {
    lower_parameters(function);
    for (Instruction& instruction : llvm::instructions(function)) {
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) lower_parameters(*call);
      if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction))
        llvm::setLoadStoreAlignment(&instruction, std::min(llvm::getLoadStoreAlignment(&instruction), harmless));
    }
  }
}

void lower_operations(llvm::Module& module, const SimdHardware& hardware) {
  for (llvm::Function& function : module) {
    std::vector<Instruction*> divisions;  // Which may split their blocks.
    for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
      if (instruction.isIntDivRem())
        divisions.push_back(&instruction);
      else if (pattern::match(&instruction, pattern::m_Intrinsic<llvm::Intrinsic::fptosi_sat>()))
        saturate_by_selects(instruction, true);
      else if (pattern::match(&instruction, pattern::m_Intrinsic<llvm::Intrinsic::fptoui_sat>()))
        saturate_by_selects(instruction, false);
      else if (instruction.isAtomic())
        lower_local_atomic(instruction);
      else if (instruction.getOpcode() == Instruction::FDiv && hardware.estimate_rsqrt)
        estimate_reciprocal_root(instruction, hardware);
    }
    for (Instruction* division : divisions) guard_division(*division);
  }
}

}  // namespace heddle::compiler
