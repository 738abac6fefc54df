#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

using Widening = IrFixture;

TEST_F(Widening, KeepsUniformWorkScalar) {
  const std::string pack = pack_of(R"(%square = mul i64 %n, %n
                                      %own = udiv i64 %square, %id
                                      %to = getelementptr i64, ptr addrspace(1) %out, i64 %id
                                      store i64 %own, ptr addrspace(1) %to
                                      ret void)",
                                   with_avx2(), 8);
  EXPECT_EQ(count_of("mul i64 %", pack), 1U) << pack;
  EXPECT_EQ(count_of("udiv <8 x i64>", pack), 1U) << pack;
}

TEST_F(Widening, GivesEachComponentAVectorOfItsOwn) {
  const std::string pack = pack_of(R"(%at = getelementptr <2 x float>, ptr addrspace(1) %out, i64 %id
                                      %pair = load <2 x float>, ptr addrspace(1) %at
                                      %squares = fmul <2 x float> %pair, %pair
                                      store <2 x float> %squares, ptr addrspace(1) %at
                                      ret void)",
                                   with_avx2(), 8);
  EXPECT_EQ(count_of("fmul <8 x float>", pack), 2U) << pack;
}

TEST_F(Widening, MasksADivergentBranchAndNotAUniformOne) {
  for (const std::string tested : {"%n", "%id"}) {
    const std::string pack = pack_of("%test = icmp ult i64 " + tested + R"(, 9
                                      br i1 %test, label %then, label %end
                                    then:
                                      %to = getelementptr i32, ptr addrspace(1) %out, i64 %id
                                      store i32 1, ptr addrspace(1) %to
                                      br label %end
                                    end:
                                      ret void)",
                                     with_avx512(), 16);
    EXPECT_EQ(count_of("masked.store", pack), tested == "%id" ? 1U : 0U) << pack;
    EXPECT_EQ(count_of("bitcast <16 x i1> .* to i16", pack), tested == "%id" ? 1U : 0U) << pack;
  }
}

TEST_F(Widening, RunsADivergentLoopWhileAnyLaneIsInIt) {
  const std::string pack = pack_of(R"(br label %loop
                                    loop:
                                      %left = phi i64 [%id, %entry], [%half, %loop]
                                      %half = lshr i64 %left, 1
                                      %again = icmp ugt i64 %half, %n
                                      br i1 %again, label %loop, label %end
                                    end:
                                      %to = getelementptr i64, ptr addrspace(1) %out, i64 %id
                                      store i64 %half, ptr addrspace(1) %to
                                      ret void)",
                                   with_avx512(), 8);
  EXPECT_GE(count_of("phi <8 x i1>", pack), 1U) << pack;
  EXPECT_GE(count_of("select <8 x i1> .*, <8 x i64>", pack), 1U) << pack;  // Lanes that have left keep their values.
  EXPECT_EQ(count_of("store <8 x i64>", pack), 1U) << pack;
}

TEST_F(Widening, CallsWhatHasNoVectorFormForEachActiveLane) {
  const std::string pack = pack_of(R"(%narrow = trunc i64 %id to i32
                                      %result = call i32 @opaque(i32 %narrow)
                                      ret void)",
                                   with_avx2(), 8, true);
  EXPECT_EQ(count_of("call i32 @opaque", pack), 1U) << pack;
  EXPECT_EQ(count_of("llvm.cttz", pack), 1U) << pack;
  EXPECT_GE(count_of("= phi ", pack), 1U) << pack;
}

TEST_F(Widening, MakesOneAtomicOfThoseAtOneAddress) {
  const std::string pack = pack_of(R"(%before = atomicrmw add ptr addrspace(1) %out, i64 %id monotonic
                                      ret void)",
                                   with_avx2(), 8);
  EXPECT_EQ(count_of("vector.reduce.add", pack), 1U) << pack;
  EXPECT_EQ(count_of("atomicrmw", pack), 1U) << pack;
  EXPECT_EQ(count_of("= phi ", pack), 0U) << pack;
}

}  // namespace
}  // namespace heddle::compiler
