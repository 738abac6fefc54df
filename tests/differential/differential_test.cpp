// The tester itself: it notices each kind of failure, refuses kernels with no one right answer, and shrinks.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/differential/generator/generator.h"
#include "tests/differential/shrink.h"
#include "tests/differential/trial.h"

namespace heddle::differential {
namespace {

using testing::HasSubstr;

Verdict try_body(std::string_view body, bool is_lenient = false) {
  const Setup setup{.mode = "widest", .is_lenient = is_lenient, .global = {64, 1, 1}, .local = {16, 1, 1}};
  return try_case(from_text(to_text(
      {setup, fmt::format("kernel void k({}) {{ int i = get_global_id(0);\n{}\n}}\n", parameters(setup), body)})));
}

Verdict try_on_heddle_alone(std::string_view body) {
  return try_body(fmt::format("out0[i] = i;\n#ifdef __OPENCL_VERSION__\n{}\n#endif", body));
}

TEST(Differential, TellsEachKindOfFailure) {
  EXPECT_EQ(try_on_heddle_alone("").outcome, Outcome::agrees);
  const Verdict stray = try_on_heddle_alone("if (i == 9) out2[4000] ^= 1;");
  EXPECT_EQ(stray.outcome, Outcome::wrong);
  EXPECT_THAT(stray.message, HasSubstr("out2[4000]"));
  EXPECT_EQ(try_on_heddle_alone("undeclared = 1;").outcome, Outcome::error);
  EXPECT_EQ(try_on_heddle_alone("out1[m + i] = 1;").outcome, Outcome::crash);
  EXPECT_EQ(try_on_heddle_alone("for (;;) atomic_inc(counters);").outcome, Outcome::hang);
}

TEST(Differential, RefusesKernelsWithNoOneRightAnswer) {
  EXPECT_THAT(try_body("out0[i] = i * 1103515245;").message, HasSubstr("signed integer overflow"));
  EXPECT_EQ(try_body("out0[i] = i * 1103515245;", true).outcome, Outcome::agrees);
  for (const char* body :
       {"out0[0] = i;", "out0[i] = in0[i - 1];", "int a[4] = {0}; out0[i] = a[i % 5];", "out0[i] = i * 1e10f;",
        "if (i & 1) barrier(CLK_LOCAL_MEM_FENCE);", "LOCAL int t[16]; t[i % 16] = i; out0[i] = t[15 - i % 16];"})
    EXPECT_EQ(try_body(body).outcome, Outcome::undefined) << body;
}

TEST(Differential, ShrinksToWhatAFailureNeeds) {
  const auto has_it = [](const Case& test) { return uses_name(test.source, "switch") && test.setup.items() >= 2; };
  unsigned shrunk = 0;
  for (std::uint32_t seed = 0; seed < 40; ++seed) {
    const Specimen specimen = generate(seed, modes_named("widest").front());
    if (!has_it(specimen.to_case())) continue;
    const Case small = shrink(specimen, has_it, 1000).to_case();
    EXPECT_TRUE(has_it(small));
    EXPECT_LE(small.setup.items(), 3U);
    EXPECT_EQ(small.setup.launches.size(), 1U);
    EXPECT_LT(small.source.size(), 1000U) << small.source;
    ++shrunk;
  }
  EXPECT_GT(shrunk, 0U);
}

}  // namespace
}  // namespace heddle::differential
