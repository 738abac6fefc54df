#include "compiler/cpu/halves.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "compiler/ir/atomic_loop.h"
#include "compiler/ir/uses.h"
#include "compiler/vectorise/operations.h"

namespace heddle::compiler {
namespace {

using llvm::Instruction;
using llvm::Value;

bool is_half(const Value* value) { return value->getType()->getScalarType()->isHalfTy(); }

// The rest only move halves, or work on their bits.
bool computes_with_halves(const Instruction& instruction) {
  namespace ir = llvm::Intrinsic;
  if (!is_half(&instruction) && llvm::none_of(instruction.operand_values(), is_half)) return false;
  if (const ir::ID id = intrinsic_of(instruction))
    return llvm::isTriviallyVectorizable(id) && !instruction.getType()->isStructTy() &&
           !llvm::is_contained({ir::fabs, ir::copysign, ir::is_fpclass}, id);
  return llvm::isa<llvm::BinaryOperator, llvm::FCmpInst, llvm::CastInst>(instruction) &&
         !llvm::isa<llvm::BitCastInst>(instruction);
}

// A sum, product, quotient or root of halves rounds to a float and then to a half just as it would directly (Figueroa,
// 1995). A fused sum or a double does so if its first rounding is to the odd neighbour (Boldo and Melquiond, 2008).
class ByFloats {
 public:
  ByFloats(Instruction& instruction, const SimdHardware& hardware)
      : instruction_(instruction), hardware_(hardware), builder_(&instruction) {}

  Value* build() {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction_);
    const auto operands = llvm::map_to_vector(call ? call->args() : std::as_const(instruction_).operands(),
                                              [&](Value* value) { return is_half(value) ? widened(value) : value; });
    if (!is_half(&instruction_)) return operation(operands, instruction_.getType());
    return narrowed(operation(operands, like(builder_.getFloatTy())));
  }

 private:
  static constexpr unsigned float_fraction_bits = 23;
  static constexpr unsigned extra_bits = 13;                                   // Of a float's fraction.
  static constexpr std::uint32_t extra_bias = 112U << float_fraction_bits;     // Of a float's exponent.
  static constexpr std::uint32_t least_normal = 113U << float_fraction_bits;   // These three are a float's bits.
  static constexpr std::uint32_t past_greatest = 143U << float_fraction_bits;  // 2^16.
  static constexpr std::uint32_t infinity = 255U << float_fraction_bits;

  Value* operation(llvm::ArrayRef<Value*> in, llvm::Type* type) {
    if (llvm::isa<llvm::FPTruncInst>(instruction_)) return in[0]->getType() == type ? in[0] : rounded_to_odd(in[0]);
    if (auto* cast = llvm::dyn_cast<llvm::CastInst>(&instruction_))
      return builder_.CreateCast(cast->getOpcode(), in[0], type);
    const llvm::Intrinsic::ID id = intrinsic_of(instruction_);
    if (id == llvm::Intrinsic::fma)
      return instruction_.hasApproxFunc() ? builder_.CreateIntrinsic(type, llvm::Intrinsic::fmuladd, in)
                                          : fused_sum_to_odd(in);
    if (id) return builder_.CreateIntrinsic(type, id, in);
    if (auto* test = llvm::dyn_cast<llvm::FCmpInst>(&instruction_))
      return builder_.CreateFCmp(test->getPredicate(), in[0], in[1]);
    return builder_.CreateBinOpFMF(llvm::cast<llvm::BinaryOperator>(instruction_).getOpcode(), in[0], in[1],
                                   &instruction_);
  }

  // Exact but for what is too small or too large for a half, anyway.
  Value* rounded_to_odd(Value* doubles) {
    constexpr std::uint64_t lost = (1U << 29) - 1;
    Value* bits = builder_.CreateBitCast(doubles, like(builder_.getInt64Ty()));
    Value* carried = builder_.CreateAdd(builder_.CreateAnd(bits, lost), llvm::ConstantInt::get(bits->getType(), lost));
    Value* odd = builder_.CreateAnd(builder_.CreateOr(bits, carried), ~lost);
    return builder_.CreateFPTrunc(builder_.CreateBitCast(odd, doubles->getType()), like(builder_.getFloatTy()));
  }

  // The product is exact, and Knuth's two-sum gives the sum's error.
  Value* fused_sum_to_odd(llvm::ArrayRef<Value*> in) {
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(in[0]->getType());
    if (hardware_.fma_to_odd && vector && vector->getNumElements() % hardware_.word_lanes() == 0)
      return in_slices(builder_, in, hardware_.word_lanes(),
                       [&](llvm::ArrayRef<Value*> slice) { return hardware_.fma_to_odd(builder_, slice); });
    Value* product = builder_.CreateFMul(in[0], in[1]);
    Value* sum = builder_.CreateFAdd(product, in[2]);
    Value* added = builder_.CreateFSub(sum, product);
    Value* of_product = builder_.CreateFSub(product, builder_.CreateFSub(sum, added));
    Value* error = builder_.CreateFAdd(of_product, builder_.CreateFSub(in[2], added));
    Value* went_outward = builder_.CreateLShr(builder_.CreateXor(bits_of(sum), bits_of(error)), 31);
    Value* odd = float_of(builder_.CreateOr(builder_.CreateSub(bits_of(sum), went_outward), 1));
    return builder_.CreateSelect(builder_.CreateFCmpONE(error, real(0)), odd, sum);
  }

  Value* widened(Value* halves) {
    if (hardware_.halves == HalfSupport::conversions) return builder_.CreateFPExt(halves, like(builder_.getFloatTy()));
    Value* bits =
        builder_.CreateZExt(builder_.CreateBitCast(halves, like(builder_.getInt16Ty())), like(builder_.getInt32Ty()));
    Value* normal =
        builder_.CreateAdd(builder_.CreateShl(builder_.CreateAnd(bits, 0x7fff), extra_bits), word(extra_bias));
    Value* denormal = builder_.CreateFSub(float_of(builder_.CreateOr(normal, least_normal)), real(0x1p-14));
    Value* large = if_below(normal, past_greatest, normal, builder_.CreateOr(normal, infinity));
    Value* magnitude = if_below(normal, least_normal, bits_of(denormal), large);
    return float_of(builder_.CreateOr(magnitude, builder_.CreateShl(builder_.CreateAnd(bits, 0x8000), 16)));
  }

  Value* narrowed(Value* floats) {
    if (hardware_.halves == HalfSupport::conversions) return builder_.CreateFPTrunc(floats, instruction_.getType());
    Value* bits = builder_.CreateAnd(bits_of(floats), 0x7fffffff);
    Value* is_odd = builder_.CreateAnd(builder_.CreateLShr(bits, extra_bits), 1);
    Value* rounder = builder_.CreateAdd(is_odd, word((1U << (extra_bits - 1)) - 1 - extra_bias));
    Value* normal = builder_.CreateLShr(builder_.CreateAdd(bits, rounder), extra_bits);
    // The last place of 0.5 is the least half.
    Value* denormal = builder_.CreateAnd(bits_of(builder_.CreateFAdd(float_of(bits), real(0.5))), 0x7ff);
    Value* special = if_below(bits, infinity + 1, word(0x7c00), word(0x7e00));
    Value* magnitude = if_below(bits, least_normal, denormal, if_below(bits, past_greatest, normal, special));
    Value* result = builder_.CreateOr(magnitude, builder_.CreateAnd(builder_.CreateLShr(bits_of(floats), 16), 0x8000));
    return builder_.CreateBitCast(builder_.CreateTrunc(result, like(builder_.getInt16Ty())), instruction_.getType());
  }

  Value* if_below(Value* bits, std::uint32_t limit, Value* then, Value* otherwise) {
    return builder_.CreateSelect(builder_.CreateICmpSLT(bits, word(limit)), then, otherwise);
  }

  llvm::Type* like(llvm::Type* element) const { return instruction_.getType()->getWithNewType(element); }
  Value* word(std::uint32_t value) { return llvm::ConstantInt::get(like(builder_.getInt32Ty()), value); }
  Value* real(double value) { return llvm::ConstantFP::get(like(builder_.getFloatTy()), value); }
  Value* bits_of(Value* floats) { return builder_.CreateBitCast(floats, like(builder_.getInt32Ty())); }
  Value* float_of(Value* bits) { return builder_.CreateBitCast(bits, like(builder_.getFloatTy())); }

  Instruction& instruction_;
  const SimdHardware& hardware_;
  llvm::IRBuilder<> builder_;
};

void make_updates_loops(llvm::Function& function) {
  std::vector<llvm::AtomicRMWInst*> updates;
  for (Instruction& instruction : llvm::instructions(function))
    if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction); update && is_half(update))
      updates.push_back(update);
  for (llvm::AtomicRMWInst* update : updates)
    replace_by_swaps(*update, [&](llvm::IRBuilder<>& builder, Value* expected, Value* desired) {
      Value* swap = builder.CreateAtomicCmpXchg(update->getPointerOperand(), expected, desired, update->getAlign(),
                                                update->getOrdering(), llvm::AtomicOrdering::Monotonic);
      return builder.CreateExtractValue(swap, 0);
    });
}

}  // namespace

void compute_halves_as_floats(llvm::Function& function, const SimdHardware& hardware) {
  if (hardware.halves == HalfSupport::arithmetic) return;
  make_updates_loops(function);
  for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function)))
    if (computes_with_halves(instruction)) replace_and_erase(instruction, ByFloats(instruction, hardware).build());
}

}  // namespace heddle::compiler
