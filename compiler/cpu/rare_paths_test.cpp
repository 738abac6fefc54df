#include "compiler/cpu/rare_paths.h"
#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

class RarePaths : public IrFixture {
 protected:
  // Two rare blocks use a vector, and then `last` does what it will.
  llvm::Function& with_two(std::string_view last) {
    return parse(fmt::format(R"(declare <8 x float> @Sleef_sinf8_u35(<8 x float>)
                                define void @f(i1 %holds, <8 x i32> %ids, ptr %out) {{
                                entry:
                                  %wide = add <8 x i32> %ids, %ids
                                  br i1 %holds, label %between, label %rare, !prof !0
                                rare:
                                  store <8 x i32> %wide, ptr %out
                                  call <8 x float> @Sleef_sinf8_u35(<8 x float> zeroinitializer)
                                  br label %between
                                between:
                                  br i1 %holds, label %end, label %rare_too, !prof !0
                                rare_too:
                                  store <8 x i32> %wide, ptr %out
                                  br label %end
                                end:
                                  {}
                                  ret void
                                }}
                                !0 = !{{!"branch_weights", i32 2000, i32 1}})",
                             last));
  }
};

TEST_F(RarePaths, EachComputeWhatOnlyTheyNeed) {
  llvm::Function& function = with_two("");
  sink_into_rare_paths(function);
  EXPECT_EQ(block("entry").size(), 1U);
  EXPECT_EQ(count_of("add <8", text_of(function)), 2U);
}

TEST_F(RarePaths, ShareWhatTheUsualPathNeedsToo) {
  llvm::Function& function = with_two("store <8 x i32> %wide, ptr %out");
  sink_into_rare_paths(function);
  EXPECT_EQ(count_of("add <8", text_of(function)), 1U);
}

TEST_F(RarePaths, AloneAreWhatWorkIsMovedTo) {
  llvm::Function& function = parse(R"(define void @f(i1 %holds, i32 %x, ptr %out) {
                                      entry:
                                        %always = add i32 %x, 1
                                        %seldom = add i32 %x, 2
                                        br i1 %holds, label %end, label %rare
                                      rare:
                                        store i32 %seldom, ptr %out
                                        br label %end
                                      end:
                                        store i32 %always, ptr %out
                                        ret void
                                      })");
  sink_into_branches(function);
  EXPECT_EQ(&block("entry").front(), value("always"));
  EXPECT_EQ(&block("rare").front(), value("seldom"));
}

TEST_F(RarePaths, LeaveItToTheirCalleesToSaveRegisters) {
  llvm::Function& function = with_two("call <8 x float> @Sleef_sinf8_u35(<8 x float> zeroinitializer)");
  spare_registers_in_rare_calls(function);
  EXPECT_EQ(count_of("call preserve_allcc", text_of(function)), 1U);
}

}  // namespace
}  // namespace heddle::compiler
