#include "compiler/vectorise/row_walks.h"
#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

class RowWalks : public IrFixture {
 protected:
  // The loads of a loop that sums `in[id * lane_step + turn * turn_step]`.
  unsigned loads_after_unrolling(int lane_step, int turn_step) {
    llvm::Function& function = item(fmt::format(R"(%start = mul nsw i64 %id, {}
                                                   br label %loop
                                                 loop:
                                                   %turn = phi i64 [0, %entry], [%next, %loop]
                                                   %sum = phi i32 [0, %entry], [%more, %loop]
                                                   %step = mul nsw i64 %turn, {}
                                                   %index = add nsw i64 %start, %step
                                                   %from = getelementptr i32, ptr addrspace(1) %in, i64 %index
                                                   %word = load i32, ptr addrspace(1) %from
                                                   %more = add i32 %sum, %word
                                                   %next = add nsw i64 %turn, 1
                                                   %again = icmp slt i64 %next, %n
                                                   br i1 %again, label %loop, label %end
                                                 end:
                                                   store i32 %more, ptr addrspace(1) %out
                                                   ret void)",
                                                lane_step, turn_step));
    unroll_row_walks(function, *with_avx2().machine());
    return count_of("load i32", text_of(function));
  }
};

TEST_F(RowWalks, AreUnrolledToSixteenBytesATurn) {
  EXPECT_EQ(loads_after_unrolling(64, 1), 4U + 1);  // One is for the turns that are left over.
}

TEST_F(RowWalks, AreNotWalksDownAColumn) { EXPECT_EQ(loads_after_unrolling(1, 64), 1U); }

}  // namespace
}  // namespace heddle::compiler
