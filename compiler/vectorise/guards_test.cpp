#include "compiler/vectorise/guards.h"
#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

class Guards : public IrFixture {
 protected:
  llvm::Function& store_if(const std::string& comparison) {
    return item("%test = icmp " + comparison + R"(
                 br i1 %test, label %then, label %end
               then:
                 %to = getelementptr i32, ptr addrspace(1) %out, i64 %id
                 store i32 1, ptr addrspace(1) %to
                 br label %end
               end:
                 ret void)");
  }
};

TEST_F(Guards, GiveAPackThatPassesWholeAStoreWithNoMask) {
  llvm::Function* guarded = with_path_for_whole_packs(store_if("ult i64 %id, %n"));
  ASSERT_TRUE(guarded);
  const std::string pack = pack_of(*guarded, with_avx512(), 16);
  EXPECT_EQ(count_of("store <16 x i32>", pack), 1U) << pack;
  EXPECT_EQ(count_of("masked.store", pack), 1U) << pack;
}

TEST_F(Guards, AreNotTestsThatOneLanePassesOrThatNeedNoMask) {
  EXPECT_FALSE(with_path_for_whole_packs(store_if("eq i64 %id, %n")));
  EXPECT_FALSE(with_path_for_whole_packs(store_if("ult i64 %row, %n")));
}

}  // namespace
}  // namespace heddle::compiler
