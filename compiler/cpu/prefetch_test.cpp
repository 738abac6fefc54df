#include "compiler/cpu/prefetch.h"
#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

class Prefetching : public IrFixture {
 protected:
  // A loop that loads two cache lines at each step.
  std::string loop_that_steps_by(int bytes) {
    llvm::Function& function = item(fmt::format(R"(br label %loop
                                                 loop:
                                                   %turn = phi i64 [0, %entry], [%next, %loop]
                                                   %from = getelementptr [{} x i8], ptr addrspace(1) %in, i64 %turn
                                                   %lines = load <32 x float>, ptr addrspace(1) %from
                                                   %next = add i64 %turn, 1
                                                   %again = icmp ult i64 %next, %n
                                                   br i1 %again, label %loop, label %end
                                                 end:
                                                   ret void)",
                                                bytes));
    prefetch_long_steps(function);
    return text_of(function);
  }
};

TEST_F(Prefetching, AsksForEachLineFourTurnsAhead) {
  const std::string text = loop_that_steps_by(10'000);
  EXPECT_EQ(count_of("llvm.prefetch", text), 2U) << text;
  EXPECT_EQ(count_of("%from, i64 (40000|40064)$", text), 2U) << text;
}

TEST_F(Prefetching, LooksAPageAheadIfShortStepsSkipLines) {
  EXPECT_EQ(count_of("%from, i64 (4096|4160)$", loop_that_steps_by(256)), 2U);
}

TEST_F(Prefetching, LeavesDenseLoadsToTheProcessor) {
  EXPECT_EQ(count_of("llvm.prefetch", loop_that_steps_by(128)), 0U);
}

}  // namespace
}  // namespace heddle::compiler
