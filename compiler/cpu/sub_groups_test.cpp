#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "compiler/testing/runner.h"

namespace heddle::compiler {
namespace {

// The vectoriser's report on a kernel with that body, in a group of 64.
std::string packing_of(std::string_view body, std::string_view attributes = "") {
  const Dumps dumps;
  const auto program = build(fmt::format(R"({} kernel void k(global uint* p, uint n) {{
                                              local uint s[256];
                                              const uint t = get_local_id(0);
                                              {} }})",
                                         attributes, body),
                             {.dump_folder = dumps.path()});
  Words words(256);
  run(*program, {{64, 1, 1}, {64, 1, 1}}, {&words, 2U});
  return dumps.text("width.txt");
}

TEST(SubGroupPacks, HaveTheRequiredSizeOnlyIfTheKernelUsesSubGroups) {
  const char* eight = "__attribute__((intel_reqd_sub_group_size(8)))";
  const auto is_a_sub_group = testing::ContainsRegex("k: 8 work-items.*a pack is a sub-group");
  EXPECT_THAT(packing_of("p[t] = sub_group_reduce_add(p[t]);", eight), is_a_sub_group);
  EXPECT_THAT(packing_of("p[t] = get_sub_group_id();", eight), is_a_sub_group);
  EXPECT_EQ(packing_of("p[t] += n;", eight), packing_of("p[t] += n;"));
}

TEST(SubGroupPacks, AreWarpsInLockStepWhereWorkItemsExchangeWithNoBarrier) {
  for (const char* body :
       {"s[t] = p[t]; p[t] = s[t ^ 1];", "s[t] = p[t]; barrier(CLK_LOCAL_MEM_FENCE); if (p[t + 64]) s[t] += s[t + 1];",
        "volatile local uint* v = s; v[p[t]] = t; p[t] = v[p[t + 64]];"})
    EXPECT_THAT(packing_of(body), testing::ContainsRegex("k: 32 work-items.*lock step")) << body;
}

TEST(SubGroupPacks, AreNotImposedOnKernelsThatHaveTheirBarriers) {
  for (const char* body : {
           // A tree, two buffers in one array, a column of scratch for each work-item, swaps in place, and atomics.
           "s[t] = p[t]; for (uint r = 32; r; r /= 2) { barrier(CLK_LOCAL_MEM_FENCE); if (t < r) s[t] += s[t + r]; }",
           R"(for (uint i = 0; i < n; ++i) { s[i % 2 * 64 + t] = p[t]; p[t] += s[(i + 1) % 2 * 64 + (t ^ 1)];
                                             barrier(CLK_LOCAL_MEM_FENCE); })",
           "for (uint i = 0; i < n; ++i) s[i * 64 + t] = p[i]; for (uint i = 0; i < n; ++i) p[t] += s[i * 64 + t];",
           "uint a = 2 * t, b = a + n / 2 % 2; uint x = s[a]; s[a] = s[b]; s[b] += x;",
           "p[t] = atomic_inc(s) + atomic_inc(s + t % 2);",
       })
    EXPECT_THAT(packing_of(body), testing::Not(testing::HasSubstr("lock step"))) << body;
}

class SubGroupShuffles : public testing::TestWithParam<SimdLimit> {};

INSTANTIATE_TEST_SUITE_P(, SubGroupShuffles,
                         testing::Values(SimdLimit::none, SimdLimit::sse, SimdLimit::avx2, SimdLimit::widest));

TEST_P(SubGroupShuffles, TakeTheirLanesFromDataWithAnyRegisters) {
  for (const std::uint32_t size : sub_group_sizes) {
    const auto program = build(fmt::format(R"(__attribute__((intel_reqd_sub_group_size({0})))
        kernel void k(global uint* p) {{
          const uint x = p[get_global_id(0)];
          p[get_global_id(0)] = sub_group_shuffle(upsample(x, 0U), x * 5 % {0}) >> 32;
        }})",
                                           size),
                               {.simd = GetParam()});
    Words words(64), expected;
    std::iota(words.begin(), words.end(), 0);
    for (const std::uint32_t x : words) expected.push_back(x - x % size + x * 5 % size);
    run(*program, {{64, 1, 1}, {64, 1, 1}}, {&words});
    EXPECT_EQ(words, expected) << size;
  }
}

}  // namespace
}  // namespace heddle::compiler
