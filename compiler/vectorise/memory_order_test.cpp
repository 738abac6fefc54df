#include "compiler/vectorise/memory_order.h"
#include "compiler/ir/passes.h"
#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

class MemoryOrder : public IrFixture {
 protected:
  // Four lanes each load a pair, square its first component, and do `second` to the other.
  std::string after_the_pass(const std::string& second) {
    pack_of(R"(%at = getelementptr <2 x float>, ptr addrspace(1) %out, i64 %id
               %pair = load <2 x float>, ptr addrspace(1) %at
               %x = extractelement <2 x float> %pair, i32 0
               %y = extractelement <2 x float> %pair, i32 1
               %new_x = fmul float %x, %x
               %new_y = )" +
                second + R"( float %y, %y
               %half = insertelement <2 x float> poison, float %new_x, i32 0
               %both = insertelement <2 x float> %half, float %new_y, i32 1
               store <2 x float> %both, ptr addrspace(1) %at
               ret void)",
            with_sse(), 4);
    llvm::Function& pack = *block("entry").getModule()->getFunction("f.pack");
    keep_memory_order(pack, 4);
    run_passes(pack, "adce");
    return text_of(pack);
  }
};

TEST_F(MemoryOrder, IsKeptThroughWorkThatTreatsComponentsAlike) {
  const std::string pack = after_the_pass("fmul");
  EXPECT_EQ(count_of("fmul <8 x float>", pack), 1U) << pack;
  EXPECT_EQ(count_of("shufflevector", pack), 0U) << pack;
}

TEST_F(MemoryOrder, IsGivenUpWhereTheyPartWays) {
  const std::string pack = after_the_pass("fadd");
  EXPECT_EQ(count_of("(fmul|fadd) <4 x float>", pack), 2U) << pack;
}

}  // namespace
}  // namespace heddle::compiler
