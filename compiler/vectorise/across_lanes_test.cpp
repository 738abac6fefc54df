#include "compiler/vectorise/across_lanes.h"

#include <fmt/format.h>

#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

class AcrossLanes : public IrFixture {
 protected:
  // The pack of 32 that stores the %result of the work on the loaded %x.
  std::string pack_for(std::string_view work, const CpuTarget& target = with_avx512()) {
    return pack_of(parse(fmt::format(R"(
        declare i64 @__heddle_lane(i64) memory(none) nounwind willreturn speculatable
        declare i32 @__heddle_shuffle(i32, i32, i1) convergent
        declare i32 @__heddle_ballot(i1, i1) convergent
        define void @f(ptr addrspace(1) %data, i32 %n) {{
          %id = call range(i64 0, 32) i64 @__heddle_lane(i64 0)
          %lane = trunc i64 %id to i32
          %own = getelementptr i32, ptr addrspace(1) %data, i64 %id
          %x = load i32, ptr addrspace(1) %own
          {}
          store i32 %result, ptr addrspace(1) %own
          ret void
        }})",
                                     work)),
                   target, 32);
  }
};

TEST_F(AcrossLanes, AShuffleByAConstantIsOneOfLlvms) {
  const std::string pack = pack_for(R"(%from = xor i32 %lane, 1
                                       %result = call i32 @__heddle_shuffle(i32 %x, i32 %from, i1 false))");
  EXPECT_EQ(count_of("shufflevector <32 x i32> .* <i32 1, i32 0, i32 3, i32 2,", pack), 1U) << pack;
  EXPECT_EQ(count_of("call ", pack), 0U) << pack;
}

TEST_F(AcrossLanes, AShuffleByDataIsAPermutationForEachRegister) {
  const char* work = "%result = call i32 @__heddle_shuffle(i32 %x, i32 %x, i1 false)";
  EXPECT_EQ(count_of("call .*vpermi2var", pack_for(work)), 2U);
  EXPECT_EQ(count_of("extractelement", pack_for(work, with_avx2())), 0U);
}

TEST_F(AcrossLanes, ABallotAndABroadcastAreScalars) {
  const std::string pack = pack_for(R"(%odd = trunc i32 %x to i1
                                       %ayes = call i32 @__heddle_ballot(i1 %odd, i1 false)
                                       %one = call i32 @__heddle_shuffle(i32 %x, i32 %n, i1 false)
                                       %result = mul i32 %ayes, %one)");
  EXPECT_EQ(count_of("bitcast <32 x i1> .* to i32|extractelement|mul i32", pack), 3U) << pack;
}

}  // namespace
}  // namespace heddle::compiler
