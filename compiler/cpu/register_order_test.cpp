#include "compiler/cpu/register_order.h"
#include "compiler/testing/ir_fixture.h"

namespace heddle::compiler {
namespace {

class RegisterOrder : public IrFixture {
 protected:
  // Loads all the vectors, then squares them all, and then stores them all at `%to`. Gives the text that results.
  std::string squares(unsigned count, std::string_view qualifier) {
    std::array<std::string, 3> phases;
    for (unsigned i = 0; i < count; ++i) {
      phases[0] += fmt::format(
          "%a{0} = getelementptr <8 x float>, ptr %from, i64 {0}\n%x{0} = load <8 x float>, ptr %a{0}\n", i);
      phases[1] += fmt::format("%y{0} = fmul <8 x float> %x{0}, %x{0}\n", i);
      phases[2] +=
          fmt::format("%b{0} = getelementptr <8 x float>, ptr %to, i64 {0}\nstore <8 x float> %y{0}, ptr %b{0}\n", i);
    }
    llvm::Function& function =
        parse(fmt::format("define void @f(ptr {} %to, ptr %from) {{\nbr label %body\nbody:\n{}{}{}ret void\n}}",
                          qualifier, phases[0], phases[1], phases[2]));
    order_for_registers(function, with_avx2().simd());
    return text_of(function);
  }

  static bool loads_after_storing(const std::string& text) { return text.rfind("load <") > text.find("store <"); }
};

TEST_F(RegisterOrder, FinishesSomeResultsFirstIfAllWouldNotFit) {
  EXPECT_TRUE(loads_after_storing(squares(40, "noalias")));
}

TEST_F(RegisterOrder, LeavesCodeThatFits) { EXPECT_FALSE(loads_after_storing(squares(12, "noalias"))); }

TEST_F(RegisterOrder, MovesNoLoadPastAStoreThatMayChangeIt) { EXPECT_FALSE(loads_after_storing(squares(40, ""))); }

}  // namespace
}  // namespace heddle::compiler
