#include "compiler/ir/passes.h"
#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

using RunningAPass = IrFixture;

TEST_F(RunningAPass, ThatLeavesInvalidIrNamesItInABuildWithAssertions) {
  llvm::Function& function = item("ret void");
  const auto drop_the_return = [](llvm::Function& subject) { subject.back().back().eraseFromParent(); };
  const auto run = [&] {
    run_pass("careless", drop_the_return, function);
    if (!verifies_each_pass) verify_after("careless", *function.getParent());
  };
  EXPECT_THAT(run, testing::ThrowsMessage<Error>(testing::HasSubstr("invalid IR after careless")));
}

}  // namespace
}  // namespace heddle::compiler
