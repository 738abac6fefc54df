#include "compiler/vectorise/width.h"
#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

using PackWidth = IrFixture;

TEST_F(PackWidth, IsSeveralRegistersForBriefCodeWithNoLoop) {
  llvm::Function& function = item(R"(%to = getelementptr float, ptr addrspace(1) %out, i64 %id
                                     %x = load float, ptr addrspace(1) %to
                                     %square = fmul float %x, %x
                                     store float %square, ptr addrspace(1) %to
                                     ret void)");
  EXPECT_EQ(choose_widths(function, with_avx512().simd(), false).lanes.front(), 32U);
  EXPECT_EQ(choose_widths(function, with_avx2().simd(), false).lanes.front(), 32U);
}

TEST_F(PackWidth, IsOneRegisterForLongerCodeUnlessThatIsOneChain) {
  const auto first_width = [&](bool is_chain, bool is_hot) {
    std::string body =
        "%to = getelementptr float, ptr addrspace(1) %out, i64 %id\n%x0 = load float, ptr addrspace(1) %to\n";
    for (int step = 1; step <= 120; ++step)
      body += fmt::format("%x{} = fmul float %x{}, %x0\n", step, is_chain ? step - 1 : 0);
    return choose_widths(item(body + "ret void"), with_avx2().simd(), false, is_hot).lanes.front();
  };
  EXPECT_EQ(first_width(false, true), 8U);
  EXPECT_EQ(first_width(true, false), 16U);
  EXPECT_EQ(first_width(true, true), 32U);
}

TEST_F(PackWidth, IsSeveralRegistersForALoopThatNeedsFew) {
  llvm::Function& function = item(R"(%start = uitofp i64 %id to float
                                     br label %loop
                                   loop:
                                     %turn = phi i64 [0, %entry], [%next, %loop]
                                     %x = phi float [%start, %entry], [%square, %loop]
                                     %square = fmul float %x, %x
                                     %next = add i64 %turn, 1
                                     %again = icmp ult i64 %next, %n
                                     br i1 %again, label %loop, label %end
                                   end:
                                     ret void)");
  EXPECT_EQ(choose_widths(function, with_avx2().simd(), false).lanes.front(), 32U);
}

TEST_F(PackWidth, IsOneWhereCallsOutweighTheArithmetic) {
  std::string calls;
  for (int call = 0; call < 20; ++call) calls += "call i32 @opaque(i32 0)\n";
  llvm::Function& function = item(calls + "ret void");
  EXPECT_EQ(choose_widths(function, with_avx2().simd(), false).lanes.front(), 1U);
  EXPECT_EQ(choose_widths(function, with_avx2().simd(), true).lanes.front(), 8U);
}

TEST_F(PackWidth, IsOnlyEverOneForASpinLock) {
  llvm::Function& function = item(R"(br label %loop
                                   loop:
                                     %held = atomicrmw xchg ptr addrspace(1) %out, i32 1 acquire
                                     %again = icmp ne i32 %held, 0
                                     br i1 %again, label %loop, label %end
                                   end:
                                     ret void)");
  EXPECT_THAT(choose_widths(function, with_avx2().simd(), true).lanes, testing::ElementsAre(1));
}

TEST_F(PackWidth, IsOneWhereVectorTypesFillTheRegisters) {
  llvm::Function& function = item(R"(%x = load <8 x float>, ptr addrspace(1) %in
                                     %square = fmul <8 x float> %x, %x
                                     ret void)");
  for (const auto& [target, lanes] : {std::pair{&with_avx2(), 1U}, {&with_avx512(), 16U}}) {
    Widths widths{{target->simd().word_lanes()}};
    allow_for_vector_types(function, target->simd(), widths);
    EXPECT_EQ(widths.lanes.front(), lanes);
  }
}

}  // namespace
}  // namespace heddle::compiler
