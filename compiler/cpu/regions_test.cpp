#include "compiler/cpu/regions.h"
#include "compiler/cpu/work_item.h"
#include "compiler/primitives.h"
#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

class BarrierRegions : public IrFixture {
 protected:
  static constexpr unsigned lanes = 8;

  // The body is an entry's (see make_entry), with the global id %id and the array @data.
  Regions split(std::string_view body) {
    llvm::Function& entry = parse(fmt::format(R"(declare i64 @{0}(i32)
                                                 declare void @{1}() convergent
                                                 @data = external addrspace(1) global [64 x i32]
                                                 define void @f(ptr %block) {{
                                                 entry:
                                                   %id = call i64 @{0}(i32 0)
                                                   {2}
                                                 }})",
                                              primitive::global_id, primitive::barrier, body));
    return split_into_regions(make_work_item(entry, {.local_size = Extent{64, 1, 1}, .by_group = true}), lanes, frame);
  }

  Frame frame;
};

TEST_F(BarrierRegions, CarryALoadedValueInTheFrame) {
  const Regions regions = split(R"(%at = getelementptr i32, ptr addrspace(1) @data, i64 %id
                                   %word = load i32, ptr addrspace(1) %at
                                   call void @__heddle_barrier()
                                   store i32 %word, ptr addrspace(1) %at
                                   ret void)");
  ASSERT_EQ(regions.regions.size(), 2U);
  EXPECT_THAT(regions.regions[0].successors, testing::ElementsAre(1));
  EXPECT_THAT(regions.regions[1].successors, testing::IsEmpty());
  EXPECT_EQ(frame.bytes(), lanes * sizeof(std::uint32_t));  // The address is computed again.
  for (const Region& region : regions.regions) EXPECT_EQ(count_of(primitive::barrier, text_of(*region.function)), 0U);
}

TEST_F(BarrierRegions, InALoopFollowThemselvesAndCarryTheCounterOnceForTheGroup) {
  const Regions regions = split(R"(br label %loop
                                 loop:
                                   %turn = phi i64 [0, %entry], [%next, %loop]
                                   call void @__heddle_barrier()
                                   %next = add i64 %turn, 1
                                   %again = icmp ult i64 %next, 100
                                   br i1 %again, label %loop, label %end
                                 end:
                                   ret void)");
  ASSERT_EQ(regions.regions.size(), 2U);
  EXPECT_THAT(regions.regions[1].successors, testing::ElementsAre(1));
  EXPECT_EQ(frame.bytes(), 0U);
  EXPECT_EQ(regions.carried_bytes, 16U);  // The next region's number, and the counter.
}

TEST_F(BarrierRegions, KeepASumInOnePlaceAndStepAPointerOnceForTheGroup) {
  const Regions regions = split(R"(%first = getelementptr i32, ptr addrspace(1) @data, i64 %id
                                   br label %loop
                                 loop:
                                   %at = phi ptr addrspace(1) [%first, %entry], [%onward, %loop]
                                   %sum = phi i32 [0, %entry], [%more, %loop]
                                   call void @__heddle_barrier()
                                   %word = load i32, ptr addrspace(1) %at
                                   %more = add i32 %sum, %word
                                   %onward = getelementptr i32, ptr addrspace(1) %at, i64 64
                                   call void @__heddle_barrier()
                                   %flag = load i32, ptr addrspace(1) @data
                                   %again = icmp ne i32 %flag, 0
                                   br i1 %again, label %loop, label %end
                                 end:
                                   store i32 %more, ptr addrspace(1) %first
                                   ret void)");
  ASSERT_EQ(regions.regions.size(), 3U);
  EXPECT_EQ(frame.bytes(), lanes * sizeof(std::uint32_t));
  const std::string round_again = text_of(*regions.regions[2].function);
  EXPECT_EQ(count_of("store i32 %more.*, ptr %", round_again), 0U) << round_again;
}

}  // namespace
}  // namespace heddle::compiler
