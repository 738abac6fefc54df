#include "compiler/cpu/jam.h"
#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

class Jamming : public IrFixture {
 protected:
  // A matrix product's loop, which runs up to `end` and whose lanes load from the row `shared_row`.
  llvm::Function& product(const char* end, const char* shared_row) {
    return item(fmt::format(R"(br label %loop
                             loop:
                               %turn = phi i64 [0, %entry], [%next, %loop]
                               %sum = phi float [0.0, %entry], [%more, %loop]
                               %left_at = getelementptr [64 x float], ptr addrspace(1) %in, i64 %row, i64 %turn
                               %right_at = getelementptr [64 x float], ptr addrspace(1) %in, i64 {}, i64 %id
                               %left = load float, ptr addrspace(1) %left_at
                               %right = load float, ptr addrspace(1) %right_at
                               %more = call float @llvm.fma.f32(float %left, float %right, float %sum)
                               %next = add i64 %turn, 1
                               %again = icmp ult i64 %next, {}
                               br i1 %again, label %loop, label %end
                             end:
                               %total = phi float [%more, %loop]
                               %to = getelementptr [64 x float], ptr addrspace(1) %out, i64 %row, i64 %id
                               store float %total, ptr addrspace(1) %to
                               ret void)",
                            shared_row, end));
  }

  static constexpr RowStep step{row_parameter, 1};
};

TEST_F(Jamming, LoadsOnceWhatTheRowsShare) {
  const llvm::Function* jammed = jam_rows(product("%n", "%turn"), step, 4, true);
  ASSERT_TRUE(jammed);
  const std::string text = text_of(*jammed);
  EXPECT_EQ(count_of("load float", text), 4U + 1) << text;
  EXPECT_EQ(count_of("llvm.fma", text), 4U) << text;
  EXPECT_EQ(count_of("store float", text), 4U) << text;
  EXPECT_EQ(count_of("icmp", text), 1U) << text;
}

TEST_F(Jamming, IsRefusedIfRowsLeaveALoopApart) { EXPECT_FALSE(jam_rows(product("%row", "%turn"), step, 4, true)); }

TEST_F(Jamming, IsSuggestedOnlyIfRowsShareLoads) {
  EXPECT_EQ(loads_shared_by_rows(product("%n", "%turn"), step), SharedLoads::blocks);
  EXPECT_EQ(loads_shared_by_rows(product("%n", "%row"), step), SharedLoads::few);
}

}  // namespace
}  // namespace heddle::compiler
