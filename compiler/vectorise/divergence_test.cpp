#include "compiler/vectorise/divergence.h"
#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

using Shapes = IrFixture;

TEST_F(Shapes, OfLinearFunctionsOfTheIdAreStrides) {
  const Divergence divergence(item(R"(%twice = shl nsw i64 %n, 1
                                      %sum = add nsw i64 %id, %twice
                                      %falling = mul nsw i64 %sum, -3
                                      %address = getelementptr i32, ptr addrspace(1) %in, i64 %falling
                                      ret void)"));
  EXPECT_TRUE(divergence.shape(value("twice")).is_uniform());
  EXPECT_EQ(divergence.shape(value("sum")).stride, 1);
  EXPECT_EQ(divergence.shape(value("falling")).stride, -3);
  EXPECT_EQ(divergence.shape(value("address")).stride, -12);
  EXPECT_FALSE(divergence.shape(value("address")).checked);
}

TEST_F(Shapes, ThatAreOnlyLikelyAreChecked) {
  const Divergence divergence(item(R"(%clamped = call i64 @llvm.smin.i64(i64 %id, i64 %n)
                                      %wrapped = urem i64 %id, %n
                                      %masked = and i64 %id, 255
                                      ret void)"));
  for (const char* name : {"clamped", "wrapped", "masked"}) {
    EXPECT_EQ(divergence.shape(value(name)).stride, 1) << name;
    EXPECT_TRUE(divergence.shape(value(name)).checked) << name;
  }
}

TEST_F(Shapes, VaryWhereLanesLoadApartOrActForThemselves) {
  const Divergence divergence(item(R"(%shared = load i32, ptr addrspace(1) %in
                                      %address = getelementptr i32, ptr addrspace(1) %in, i64 %id
                                      %own = load i32, ptr addrspace(1) %address
                                      %square = mul i64 %id, %id
                                      %ticket = atomicrmw add ptr addrspace(1) %out, i32 1 monotonic
                                      ret void)"));
  EXPECT_TRUE(divergence.shape(value("shared")).is_uniform());
  for (const char* name : {"own", "square", "ticket"}) EXPECT_TRUE(divergence.shape(value(name)).is_varying()) << name;
}

TEST_F(Shapes, OfConstantsVaryWhereLanesMeetAfterADivergentBranch) {
  for (const std::string tested : {"%n", "%id"}) {
    const Divergence divergence(item("%test = icmp ult i64 " + tested + R"(, 9
                                      br i1 %test, label %then, label %join
                                    then:
                                      br label %join
                                    join:
                                      %chosen = phi i32 [1, %then], [2, %entry]
                                      ret void)"));
    EXPECT_EQ(divergence.branch_diverges(block("entry")), tested == "%id");
    EXPECT_EQ(divergence.shape(value("chosen")).is_varying(), tested == "%id");
  }
}

TEST_F(Shapes, OfACounterAreUniformInADivergentLoopAndVaryAfterIt) {
  const Divergence divergence(item(R"(br label %loop
                                    loop:
                                      %turn = phi i64 [0, %entry], [%next, %loop]
                                      %next = add i64 %turn, 1
                                      %again = icmp ult i64 %next, %id
                                      br i1 %again, label %loop, label %end
                                    end:
                                      %turns = phi i64 [%next, %loop]
                                      ret void)"));
  EXPECT_TRUE(divergence.shape(value("next")).is_uniform());
  EXPECT_TRUE(divergence.shape(value("turns")).is_varying());
}

}  // namespace
}  // namespace heddle::compiler
