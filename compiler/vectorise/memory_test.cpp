#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

class PackAccesses : public IrFixture {
 protected:
  // Of `out[id] = in[index]`, in words.
  std::string copy_from(const std::string& index, const CpuTarget& target, bool is_tail = false) {
    return pack_of(index + R"(
                     %from = getelementptr i32, ptr addrspace(1) %in, i64 %index
                     %word = load i32, ptr addrspace(1) %from
                     %to = getelementptr i32, ptr addrspace(1) %out, i64 %id
                     store i32 %word, ptr addrspace(1) %to
                     ret void)",
                   target, target.simd().word_lanes(), is_tail);
  }

  static constexpr const char* next = "%index = add nsw i64 %id, 1";
  static constexpr const char* loaded = R"(%at = getelementptr i32, ptr addrspace(1) %out, i64 %id
                                           %narrow = load i32, ptr addrspace(1) %at
                                           %index = sext i32 %narrow to i64)";
};

TEST_F(PackAccesses, SideBySideAreOneLoadAndOneStore) {
  const std::string pack = copy_from(next, with_avx512());
  EXPECT_EQ(count_of("load <16 x i32>", pack), 1U) << pack;
  EXPECT_EQ(count_of("store <16 x i32>", pack), 1U) << pack;
  EXPECT_EQ(count_of("masked|br ", pack), 0U) << pack;
}

TEST_F(PackAccesses, WithAStrideThatIsDataTestForOneLoadOrABroadcast) {
  const std::string pack = copy_from("%index = mul i64 %id, %n", with_avx512());
  EXPECT_EQ(count_of("load <16 x i32>", pack), 1U) << pack;
  EXPECT_EQ(count_of("load i32", pack), 1U) << pack;
  EXPECT_EQ(count_of("call .*masked.gather", pack), 1U) << pack;
}

TEST_F(PackAccesses, ThatFallAreOneLoadReversed) {
  const std::string pack = copy_from("%index = sub nsw i64 %n, %id", with_sse());
  EXPECT_EQ(count_of("load <4 x i32>", pack), 1U) << pack;
  EXPECT_EQ(count_of("<i32 3, i32 2, i32 1, i32 0>", pack), 1U) << pack;
}

TEST_F(PackAccesses, WithAShortStrideLoadBlocksThatEndAtTheLastLane) {
  const std::string pack = copy_from("%index = mul nsw i64 %id, 2", with_sse());
  // Words 0 to 3 and 3 to 6, of which the lanes want 0, 2, 4 and 6.
  EXPECT_EQ(count_of("load <4 x i32>", pack), 2U) << pack;
  EXPECT_EQ(count_of("getelementptr i32, .* i32 3$", pack), 1U) << pack;
  EXPECT_EQ(count_of("<i32 0, i32 2, i32 5, i32 7>", pack), 1U) << pack;
}

TEST_F(PackAccesses, WithALongStrideLoadEachLaneAtAConstantOffset) {
  const std::string pack = copy_from("%index = mul nsw i64 %id, 100", with_sse());
  EXPECT_EQ(count_of("load <1 x i32>", pack), 4U) << pack;
  EXPECT_EQ(count_of("getelementptr i8, .* i64 (400|800|1200)$", pack), 3U) << pack;
}

TEST_F(PackAccesses, AtLoadedIndicesAreGatheredByNarrowOffsets) {
  const std::string pack = copy_from(loaded, with_avx512());
  EXPECT_EQ(count_of("masked.gather", pack), 1U) << pack;
  EXPECT_EQ(count_of("getelementptr .*<16 x i32>", pack), 1U) << pack;
}

TEST_F(PackAccesses, AtLoadedIndicesGoInTurnWhereThereIsNoGather) {
  const std::string pack = copy_from(loaded, with_sse());
  EXPECT_EQ(count_of("masked.gather", pack), 0U) << pack;
  EXPECT_EQ(count_of("load i32, ptr addrspace", pack), 4U) << pack;
}

TEST_F(PackAccesses, OfATailAreMasked) {
  const std::string pack = copy_from(next, with_avx512(), true);
  EXPECT_EQ(count_of("masked.load", pack), 1U) << pack;
  EXPECT_EQ(count_of("masked.store", pack), 1U) << pack;
  EXPECT_EQ(count_of("(load|store) <16", pack), 0U) << pack;
}

TEST_F(PackAccesses, OfATailThatCannotBeMaskedLoadWholeOnlyWithinAPage) {
  const std::string pack = copy_from(next, with_sse(), true);
  EXPECT_EQ(count_of("masked", pack), 0U) << pack;
  EXPECT_EQ(count_of("icmp ule i64 .*, 4080$", pack), 1U) << pack;
}

TEST_F(PackAccesses, WithALikelyStrideAreOneLoadBehindAScalarTest) {
  const std::string pack = copy_from("%index = call i64 @llvm.smin.i64(i64 %id, i64 %n)", with_avx512());
  EXPECT_EQ(count_of("load <16 x i32>, .* align 4", pack), 1U) << pack;
  EXPECT_EQ(count_of("icmp eq i64 .*, 15$", pack), 1U) << pack;  // The last lane is that far from the first.
  EXPECT_EQ(count_of("masked.gather", pack), 1U) << pack;
}

TEST_F(PackAccesses, ThatLieCloseArePickedFromAWindow) {
  const std::string butterfly = R"(%half = lshr i64 %id, 1
                                   %index = xor i64 %half, %n)";
  EXPECT_EQ(count_of("vpermi2var", copy_from(butterfly, with_avx512())), 1U);
  EXPECT_EQ(count_of("avx2.permd", copy_from(butterfly, with_avx2())), 2U);
  EXPECT_EQ(count_of("llvm.x86", copy_from(butterfly, with_sse())), 0U);
  EXPECT_EQ(count_of("llvm.x86", copy_from(loaded, with_avx512())), 0U);
}

}  // namespace
}  // namespace heddle::compiler
