#include "compiler/cpu/lower_operations.h"

#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

using LowerOperations = IrFixture;

TEST_F(LowerOperations, VectorsOfLongsDivideAsDoublesUnlessOneIsLarge) {
  llvm::Function& function = parse(R"(define <8 x i64> @f(<8 x i64> %x, <8 x i64> %y) {
                                        %quotient = sdiv <8 x i64> %x, %y
                                        ret <8 x i64> %quotient
                                      })");
  lower_operations(*function.getParent(), with_avx2().simd());
  const std::string text = text_of(function);
  EXPECT_EQ(count_of("fdiv <8 x double>", text), 1U) << text;
  EXPECT_EQ(count_of("sdiv <8 x i64>", text), 1U) << text;
}

}  // namespace
}  // namespace heddle::compiler
