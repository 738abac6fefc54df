#include "compiler/cpu/ternary_logic.h"
#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

class TernaryLogic : public IrFixture {
 protected:
  std::string majority_on(const CpuTarget& target) {
    llvm::Function& function = parse(R"(define <32 x i32> @f(<32 x i32> %a, <32 x i32> %b, <32 x i32> %c) {
                                          %both = and <32 x i32> %a, %b
                                          %one = xor <32 x i32> %a, %b
                                          %decided = and <32 x i32> %one, %c
                                          %majority = or <32 x i32> %both, %decided
                                          ret <32 x i32> %majority
                                        })");
    join_bitwise_logic(function, target.simd());
    return text_of(function);
  }
};

TEST_F(TernaryLogic, MakesTheMajorityOneInstructionARegister) {
  const std::string text = majority_on(with_avx512());
  EXPECT_EQ(count_of("pternlog.*i32 232[)]", text), 2U) << text;  // True at 3, 5, 6 and 7.
  EXPECT_EQ(count_of("= (and|or|xor) ", text), 0U) << text;
}

TEST_F(TernaryLogic, NeedsTheInstruction) { EXPECT_EQ(count_of("= (and|or|xor) ", majority_on(with_avx2())), 4U); }

}  // namespace
}  // namespace heddle::compiler
