#include "compiler/vectorise/schedule.h"
#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

using Scheduling = IrFixture;

constexpr std::string_view diamond = R"(%test = icmp ult i64 %id, %n
                                        br i1 %test, label %left, label %right
                                      left:
                                        br label %join
                                      right:
                                        br label %join
                                      join:
                                        ret void)";

TEST_F(Scheduling, AUniformBranchGoesToOneSideAndOnToTheJoin) {
  Schedule schedule(item(diamond));
  schedule.plan([](const llvm::BasicBlock&) { return false; });
  const Schedule::Step& entry = schedule.step_of(block("entry"));
  EXPECT_EQ(entry.exits[0].next->block, &block("left"));
  EXPECT_EQ(entry.exits[1].next->block, &block("right"));
  for (const char* side : {"left", "right"})
    EXPECT_EQ(schedule.step_of(block(side)).exits[0].next->block, &block("join"));
  EXPECT_FALSE(schedule.step_of(block("join")).lanes_meet);
}

TEST_F(Scheduling, ADivergentBranchFallsThroughBothSidesAndSkipsAnEmptyOne) {
  Schedule schedule(item(diamond));
  schedule.plan([&](const llvm::BasicBlock& from) { return &from == &block("entry"); });
  const std::vector<Schedule::Step>& steps = schedule.steps();
  ASSERT_EQ(steps.size(), 4U);
  for (std::size_t side = 1; side <= 2; ++side) {
    EXPECT_EQ(steps[side - 1].exits[0].next, &steps[side]);
    EXPECT_EQ(steps[side].if_empty, &steps[side + 1]);
  }
  EXPECT_TRUE(steps[3].lanes_meet);
  EXPECT_EQ(steps[3].lanes_of, &block("entry"));
}

TEST_F(Scheduling, ALoopIsContiguousAndDivergesIfLanesLeaveItApart) {
  Schedule schedule(item(R"(br label %header
                          end:
                            ret void
                          header:
                            %test = icmp ult i64 %id, %n
                            br i1 %test, label %end, label %latch
                          latch:
                            br label %header)"));
  const llvm::Loop& loop = *schedule.loops().getLoopFor(&block("header"));
  schedule.plan([](const llvm::BasicBlock&) { return false; });
  EXPECT_FALSE(schedule.diverges(loop));
  schedule.plan([&](const llvm::BasicBlock& from) { return &from == &block("header"); });
  EXPECT_TRUE(schedule.diverges(loop));
  std::string order;
  for (const Schedule::Step& step : schedule.steps())
    order += step.ends_loop ? "again " : step.block->getName().str() + " ";
  EXPECT_EQ(order, "entry header latch again end ");
}

TEST_F(Scheduling, ACycleWithTwoWaysInIsMadeANaturalLoop) {
  llvm::Function& function = item(R"(%test = icmp ult i64 %id, %n
                                     br i1 %test, label %one, label %other
                                   one:
                                     %a = call i32 @opaque(i32 1)
                                     br label %other
                                   other:
                                     %b = call i32 @opaque(i32 2)
                                     %again = icmp eq i32 %b, 0
                                     br i1 %again, label %one, label %end
                                   end:
                                     ret void)");
  EXPECT_TRUE(Schedule(function).loops().empty());
  canonicalise(function);
  EXPECT_FALSE(Schedule(function).loops().empty()) << text_of(function);
}

}  // namespace
}  // namespace heddle::compiler
