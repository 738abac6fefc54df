#include "compiler/cpu/halves.h"

#include <string>

#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

class HalvesAsFloats : public IrFixture {
 protected:
  std::string fused_sum_on(const CpuTarget& target) {
    llvm::Function& function = parse(R"(define <32 x half> @f(<32 x half> %a, <32 x half> %b, <32 x half> %c) {
                                          %sum = call <32 x half> @llvm.fma(<32 x half> %a, <32 x half> %b, <32 x half> %c)
                                          ret <32 x half> %sum
                                        })");
    compute_halves_as_floats(function, target.simd());
    return text_of(function);
  }
};

TEST_F(HalvesAsFloats, LeavesThemToAProcessorThatHasThem) {
  const std::string text = fused_sum_on(with_avx512_fp16());
  EXPECT_EQ(count_of("llvm.fma.v32f16", text), 1U) << text;
  EXPECT_EQ(count_of("float", text), 0U) << text;
}

TEST_F(HalvesAsFloats, ConvertsWholeVectorsWhereThereIsAnInstruction) {
  const std::string text = fused_sum_on(with_avx2());
  EXPECT_EQ(count_of("fpext <32 x half>", text), 3U) << text;
  EXPECT_EQ(count_of("fptrunc <32 x float>", text), 1U) << text;
  EXPECT_EQ(count_of("fpext|fptrunc|call", fused_sum_on(with_sse())), 0U);
}

TEST_F(HalvesAsFloats, RoundsAFusedSumToOddByTwoInstructionsARegister) {
  const std::string text = fused_sum_on(with_avx512());
  EXPECT_EQ(count_of("vfmadd.ps.512", text), 4U) << text;
  EXPECT_EQ(count_of("fsub", text), 0U) << text;
}

}  // namespace
}  // namespace heddle::compiler
