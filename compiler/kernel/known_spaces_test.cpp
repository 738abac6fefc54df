#include "compiler/kernel/known_spaces.h"

#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

using KnownSpaces = IrFixture;

TEST_F(KnownSpaces, AreAnsweredOnlyWhereEverySourceAgrees) {
  llvm::Function& function = parse(R"(
    declare i1 @__heddle_is_local(ptr addrspace(4))
    declare i1 @__heddle_is_private(ptr addrspace(4))
    declare void @use(i1, i1, i1, i1, i1)
    define void @f(ptr addrspace(1) %buffer, ptr addrspace(3) %shared, ptr addrspace(4) %any, i1 %which) {
      %global = addrspacecast ptr addrspace(1) %buffer to ptr addrspace(4)
      %local = addrspacecast ptr addrspace(3) %shared to ptr addrspace(4)
      %further = getelementptr i8, ptr addrspace(4) %local, i64 8
      %either = select i1 %which, ptr addrspace(4) %global, ptr addrspace(4) %local
      %a = call i1 @__heddle_is_local(ptr addrspace(4) %global)
      %b = call i1 @__heddle_is_local(ptr addrspace(4) %further)
      %c = call i1 @__heddle_is_private(ptr addrspace(4) %either)
      %mixed = call i1 @__heddle_is_local(ptr addrspace(4) %either)
      %unknown = call i1 @__heddle_is_private(ptr addrspace(4) %any)
      call void @use(i1 %a, i1 %b, i1 %c, i1 %mixed, i1 %unknown)
      ret void
    })");
  resolve_known_spaces(function);
  EXPECT_THAT(text_of(function), testing::HasSubstr("@use(i1 false, i1 true, i1 false, i1 %mixed, i1 %unknown)"));
}

}  // namespace
}  // namespace heddle::compiler
