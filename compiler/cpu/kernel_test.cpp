#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "compiler/testing/runner.h"

namespace heddle::compiler {
namespace {

using testing::Each;
using testing::ElementsAre;

class CpuKernel : public testing::TestWithParam<SimdLimit> {
 protected:
  // Runs one work-item for each word, in one group.
  static Words result(std::string_view body, Words words) {
    const auto program =
        build(fmt::format("kernel void k(global uint* p) {{ const int i = get_global_id(0); {} }}", body),
              {.simd = GetParam(), .always_vectorise = true});
    run(*program, {{words.size(), 1, 1}, {words.size(), 1, 1}}, {&words});
    return words;
  }
};

INSTANTIATE_TEST_SUITE_P(, CpuKernel, testing::Values(SimdLimit::none, SimdLimit::sse, SimdLimit::widest));

TEST_P(CpuKernel, ADivisionByZeroDoesNotRemoveTheTestBeforeIt) {
  EXPECT_THAT(result(R"(uint count = 0, sum = 0;
                        for (uint j = 0; j < p[i]; ++j) ++count, sum += 6;
                        const uint mean = sum / count;
                        p[i] = count ? mean : 99;)",
                     {0, 1, 0, 5}),
              ElementsAre(99, 6, 99, 6));
}

TEST_P(CpuKernel, AnUninitialisedArgumentDoesNotRemoveTheTestBeforeIt) {
  EXPECT_THAT(result(R"(float v;
                        const bool inside = p[i] < 4;
                        if (inside) v = p[i], p[i] = 50;
                        const float r = sqrt(v);
                        if (inside) p[i] += r;)",
                     {1, 7, 0, 9}),
              ElementsAre(51, 7, 50, 9));
}

TEST_P(CpuKernel, CanCallWhatTheProcessorLacks) {
  EXPECT_THAT(result("p[i] = (p[i] * 2862933555777941757ULL * 1000) % (1000003 + p[i]);", Words(4, 1)),
              Each(static_cast<std::uint32_t>(__uint128_t{2862933555777941757} * 1000 % 1000004)));
  EXPECT_THAT(result("vstore_half(fma(p[i], 2.0f, 1.0f), 0, (global half*)(p + i));", Words(4, 1)), Each(0x4200));
}

TEST_P(CpuKernel, MayWaitForAnEarlierWorkItem) {
  EXPECT_EQ(result("while (atomic_add(p, 0) != i) {} atomic_inc(p);", Words(8))[0], 8U);
  EXPECT_EQ(result(R"(local volatile int turn;
                      turn = 0;
                      barrier(CLK_LOCAL_MEM_FENCE);
                      while (turn != i) {}
                      *p = turn = i + 1;)",
                   Words(8))[0],
            8U);
}

TEST_P(CpuKernel, ComputesWithVectorTypesUnderMasksAndInLoops) {
  constexpr std::uint32_t items = 37;
  const auto program = build(R"(kernel void k(global uint4* p, global const uint4* in, uint n) {
                                  const int i = get_global_id(0);
                                  if (i == 20) return;
                                  uint4 sum = (uint4)(1, 2, 3, 4);
                                  for (int j = 0; j < n + i % 2; ++j) sum = max(sum * 3, in[j * 37 + i]) + n;
                                  p[i] = sum ^ in[i];
                                })",
                             {.simd = GetParam(), .always_vectorise = true});
  Words in(std::size_t{items} * 4 * 4);
  std::ranges::generate(in, [next = 1U]() mutable { return next = next * 75 % 1021; });
  Words expected(std::size_t{items} * 4);
  for (std::uint32_t word = 0; word < expected.size(); ++word) {
    std::uint32_t sum = word % 4 + 1;
    for (std::uint32_t j = 0; j < 3 + word / 4 % 2; ++j) sum = std::max(sum * 3, in[j * items * 4 + word]) + 3;
    expected[word] = word / 4 == 20 ? 0 : sum ^ in[word];
  }
  Words got(expected.size());
  run(*program, {{items, 1, 1}, {items, 1, 1}}, {&got, &in, 3U});
  EXPECT_EQ(got, expected);
}

}  // namespace
}  // namespace heddle::compiler
