#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "compiler/testing/runner.h"

namespace heddle::compiler {
namespace {

TEST(Tuning, NeverChangesAResult) {
  const char* source = R"(kernel void k(global float* p, int n) {
                            float sum = get_global_id(0) * 0.001f;
                            for (int j = 0; j < n; ++j) sum += j * 0.1f;
                            p[get_global_id(0)] = sum;
                          })";
  const auto program = build(source, {.tuning_patience = 0});
  const auto untuned = build(source, {.tuning_patience = 1e6});
  const Range range{{4096, 1, 1}, {64, 1, 1}};
  for (const std::uint32_t n : {12U, 12U, 12U, 12U, 12U, 7U, 12U}) {
    Words expected(4096);
    Words got(4096);
    run(*untuned, range, {&expected, n});
    run(*program, range, {&got, n});
    EXPECT_TRUE(got == expected) << n;
  }
}

TEST(Tuning, DoesNotRoundOtherwiseWhereAConstantRevealsAReciprocalRoot) {
  const char* source = R"(kernel void k(global float* p, int n) {
                            float x = get_global_id(0) + 0.5f, power = 1;
                            for (int j = 0; j < n; ++j) power *= x;
                            p[get_global_id(0)] = 1 / (n == 2 ? sqrt(power + 1) : power);
                          })";
  const auto program = build(source, {.tuning_patience = 0});
  Words expected;
  for (std::uint32_t i = 0; i < 4096; ++i) {
    const float x = static_cast<float>(i) + 0.5F;
    const volatile float square = x * x;  // Not fused with the sum.
    expected.push_back(std::bit_cast<std::uint32_t>(1 / std::sqrt(square + 1)));
  }
  for (int launch = 0; launch < 12; ++launch) {
    Words got(4096);
    run(*program, {{4096, 1, 1}, {64, 1, 1}}, {&got, 2U});
    EXPECT_TRUE(got == expected) << launch;
  }
}

}  // namespace
}  // namespace heddle::compiler
