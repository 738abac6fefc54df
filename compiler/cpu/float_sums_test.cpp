#include "compiler/cpu/float_sums.h"
#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

class FloatSums : public IrFixture {
 protected:
  std::string after_fusing(std::string_view update) {
    llvm::Function& function = item(fmt::format(R"(%term = uitofp i64 %n to float
                                                   br label %try
                                                 try:
                                                   %old = load volatile i32, ptr addrspace(1) %in
                                                   %value = bitcast i32 %old to float
                                                   {}
                                                   %new = bitcast float %sum to i32
                                                   %swap = cmpxchg ptr addrspace(1) %in, i32 %old, i32 %new monotonic monotonic
                                                   %found = extractvalue {{i32, i1}} %swap, 0
                                                   %again = icmp ne i32 %found, %old
                                                   br i1 %again, label %try, label %end
                                                 end:
                                                   ret void)",
                                                update));
    fuse_float_sums(function);
    return text_of(function);
  }
};

TEST_F(FloatSums, BecomeOneAtomicWithNoLoop) {
  const std::string text = after_fusing("%sum = fadd float %term, %value");
  EXPECT_EQ(count_of("atomicrmw fadd", text), 1U) << text;
  EXPECT_EQ(count_of("cmpxchg|br i1", text), 0U) << text;
  EXPECT_EQ(count_of("atomicrmw fsub", after_fusing("%sum = fsub float %value, %term")), 1U);
}

TEST_F(FloatSums, AreNotOtherUpdates) {
  for (const char* update : {"%sum = fsub float %term, %value", "%sum = fmul float %term, %value",
                             "%square = fmul float %value, %value \n %sum = fadd float %value, %square",
                             "store i8 0, ptr addrspace(1) %in \n %sum = fadd float %term, %value"})
    EXPECT_EQ(count_of("cmpxchg", after_fusing(update)), 1U) << update;
}

}  // namespace
}  // namespace heddle::compiler
