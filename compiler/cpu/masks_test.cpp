#include "compiler/cpu/masks.h"
#include "compiler/cpu/masked_stores.h"
#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

using Masks = IrFixture;

TEST_F(Masks, CrossBlocksAsWideAsTheirComparisons) {
  llvm::Function& function = parse(R"(define <8 x float> @f(<8 x float> %x, <8 x float> %y, i1 %again) {
                                      entry:
                                        %less = fcmp olt <8 x float> %x, %y
                                        br label %loop
                                      loop:
                                        %mask = phi <8 x i1> [%less, %entry], [%fewer, %loop]
                                        %chosen = select <8 x i1> %mask, <8 x float> %x, <8 x float> %y
                                        %positive = fcmp ogt <8 x float> %chosen, zeroinitializer
                                        %fewer = and <8 x i1> %mask, %positive
                                        br i1 %again, label %loop, label %end
                                      end:
                                        ret <8 x float> %chosen
                                      })");
  keep_masks_wide(function);
  const std::string text = text_of(function);
  EXPECT_EQ(count_of("(phi|and) <8 x i32>", text), 2U) << text;
  EXPECT_EQ(count_of("(phi|and) <8 x i1>", text), 0U) << text;
}

TEST_F(Masks, OfStoresThatCouldTruncateAreHiddenFromTheCodeGenerator) {
  llvm::Function& function = parse(R"(
    define void @f(ptr %block, <2 x i16> %narrow, <2 x i64> %wide) {
      call void @llvm.masked.store.v2i16.p0(<2 x i16> %narrow, ptr %block, <2 x i1> <i1 true, i1 false>)
      call void @llvm.masked.store.v2i64.p0(<2 x i64> %wide, ptr %block, <2 x i1> <i1 true, i1 false>)
      ret void
    })");
  hide_constant_store_masks(function);
  const std::string text = text_of(function);
  EXPECT_EQ(count_of("store.v2i16.*<i1 true", text), 0U) << text;
  EXPECT_EQ(count_of("store.v2i64.*<i1 true", text), 1U) << text;
}

}  // namespace
}  // namespace heddle::compiler
