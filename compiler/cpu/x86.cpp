#include "compiler/cpu/x86.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsX86.h>

namespace heddle::compiler::x86 {
namespace {

using llvm::Value;

Value* pick_words_avx2(llvm::IRBuilder<>& builder, Value* low, Value* high, Value* indices) {
  constexpr unsigned register_words = 8;
  const auto from = [&](Value* line) {
    return builder.CreateIntrinsic(llvm::Intrinsic::x86_avx2_permd, {line, indices});
  };
  return builder.CreateSelect(builder.CreateIsNull(builder.CreateAnd(indices, register_words)), from(low), from(high));
}

Value* pick_words_avx512(llvm::IRBuilder<>& builder, Value* low, Value* high, Value* indices) {
  return builder.CreateIntrinsic(llvm::Intrinsic::x86_avx512_vpermi2var_d_512, {low, indices, high});
}

Value* ternary_logic_avx512(llvm::IRBuilder<>& builder, llvm::ArrayRef<Value*> inputs, std::uint8_t table) {
  return builder.CreateIntrinsic(llvm::Intrinsic::x86_avx512_pternlog_d_512,
                                 {inputs[0], inputs[1], inputs[2], builder.getInt32(table)});
}

Value* estimate_rsqrt_avx512(llvm::IRBuilder<>& builder, Value* floats) {
  return builder.CreateIntrinsic(llvm::Intrinsic::x86_avx512_rsqrt14_ps_512,
                                 {floats, llvm::Constant::getNullValue(floats->getType()), builder.getInt16(0xffff)});
}

Value* fma_to_odd_avx512(llvm::IRBuilder<>& builder, llvm::ArrayRef<Value*> operands) {
  enum Rounding : std::uint8_t { down = 9, up = 10 };
  const auto rounded = [&](Rounding rounding) {
    return builder.CreateIntrinsic(llvm::Intrinsic::x86_avx512_vfmadd_ps_512,
                                   {operands[0], operands[1], operands[2], builder.getInt32(rounding)});
  };
  Value* below = rounded(down);
  Value* bits = builder.CreateBitCast(below, below->getType()->getWithNewType(builder.getInt32Ty()));
  // Rounded up, a zero has the sign that it has when rounded to nearest.
  return builder.CreateSelect(builder.CreateIsNull(builder.CreateAnd(bits, 1)), rounded(up), below);
}

HalfSupport half_support_of(const llvm::MCSubtargetInfo& processor) {
  if (processor.checkFeatures("+avx512fp16,+avx512vl")) return HalfSupport::arithmetic;
  return processor.checkFeatures("+f16c") ? HalfSupport::conversions : HalfSupport::none;
}

}  // namespace

void limit_features(llvm::SubtargetFeatures& features, SimdLimit limit) {
  // Turning a feature off turns off all that build on it.
  if (limit == SimdLimit::avx2) features.AddFeature("-avx512f");
  if (limit == SimdLimit::sse) features.AddFeature("-avx");
}

SimdHardware hardware_of(const llvm::MCSubtargetInfo& processor) {
  const bool has_fma = processor.checkFeatures("+fma");
  const HalfSupport halves = half_support_of(processor);
  if (processor.checkFeatures("+avx512f,+avx512bw,+avx512dq,+avx512vl"))
    return {.register_bits = 512,
            .registers = 32,
            .has_mask_registers = true,
            .has_masked_words = true,
            .has_gathers = true,
            .has_fma = has_fma,
            .halves = halves,
            .pick_words = pick_words_avx512,
            .ternary_logic = ternary_logic_avx512,
            .estimate_rsqrt = estimate_rsqrt_avx512,
            .fma_to_odd = fma_to_odd_avx512};
  if (processor.checkFeatures("+avx2,+fma"))
    return {.register_bits = 256,
            .has_masked_words = true,
            .has_gathers = processor.checkFeatures("+fast-gather"),
            .has_fma = has_fma,
            .halves = halves,
            .pick_words = pick_words_avx2};
  return {.has_fma = has_fma, .halves = halves};
}

}  // namespace heddle::compiler::x86
