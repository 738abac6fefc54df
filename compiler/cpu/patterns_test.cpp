// Kernels of the shapes that the CPU's passes look for: each must get its code, and the results of a plain loop.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "compiler/testing/runner.h"

namespace heddle::compiler {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Pattern : public testing::Test {
 protected:
  void SetUp() override {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return;
#endif
    GTEST_SKIP() << "the code that is expected is for AVX2";
  }

  std::shared_ptr<Executable> kernel(std::string_view body, double tuning_patience = 1e6) const {
    return build(
        fmt::format("kernel void k(global uint* out, global uint* in, int n) {{ const int i = get_global_id(0); {} }}",
                    body),
        {.simd = SimdLimit::avx2, .dump_folder = dumps.path(), .tuning_patience = tuning_patience});
  }

  static Words random_words(std::size_t count) {
    Words words(count);
    std::ranges::generate(words, std::mt19937(static_cast<std::uint32_t>(count)));
    return words;
  }

  static Words each_of(std::uint32_t count, const std::function<std::uint32_t(std::uint32_t)>& word) {
    Words words(count);
    std::ranges::generate(words, [&, next = 0U]() mutable { return word(next++); });
    return words;
  }

  // Of a work-item for each word of the result.
  static Words result(Executable& program, std::uint32_t items, Words& in, std::uint32_t n, std::uint64_t group = 64) {
    Words out(items);
    run(program, {{items, 1, 1}, {group, 1, 1}}, {&out, &in, n});
    return out;
  }

  std::string code() const { return dumps.text("optimise.ll"); }

  const Dumps dumps;
};

TEST_F(Pattern, PacksThatAGuardRulesOutAreSkipped) {
  Words in = random_words(1024);
  const auto program = kernel("if (i >= n && i < n + 100) out[i] = in[i];");
  for (const std::uint32_t n : {0U, 31U, 500U, 1000U, 5000U, -50U, 0x7fff'fff0U})
    EXPECT_EQ(result(*program, 1024, in, n), each_of(1024, [&](std::uint32_t i) { return i - n < 100 ? in[i] : 0; }))
        << n;
  EXPECT_THAT(dumps.text("widen.ll"), ContainsRegex("call .* @active_range"));
}

TEST_F(Pattern, AGuardOnTheLaneIsNotTakenForOneOnTheRow) {
  Words in = random_words(256);
  EXPECT_EQ(result(*kernel("if ((i & 7) == 3) out[i] = in[i * 5 % 256];"), 256, in, 0),
            each_of(256, [&](std::uint32_t i) { return i % 8 == 3 ? in[i * 5 % 256] : 0; }));
}

TEST_F(Pattern, AGuardIsDecidedByTheEndsOfAPack) {
  Words in = random_words(256);
  EXPECT_EQ(result(*kernel("if (i != 70 && i < n) out[i] = in[i];"), 256, in, 201),
            each_of(256, [&](std::uint32_t i) { return i != 70 && i < 201 ? in[i] : 0; }));
  EXPECT_THAT(dumps.text("widen.ll"), HasSubstr("freeze i64 70"));  // The bound, as a scalar.
}

TEST_F(Pattern, ASumInGlobalMemoryStaysInARegisterUnlessArgumentsOverlap) {
  const auto program = kernel("for (int j = 0; j < n; ++j) out[i] += in[j * 64 + i];");
  Words in = random_words(std::size_t{3} * 64);
  EXPECT_EQ(result(*program, 64, in, 3),
            each_of(64, [&](std::uint32_t i) { return in[i] + in[64 + i] + in[128 + i]; }));
  EXPECT_THAT(dumps.text("work-item.ll"), HasSubstr("promoted"));

  const Words expected =
      each_of(3 * 64, [&](std::uint32_t i) { return i < 64 ? 2 * in[i] + in[64 + i] + in[128 + i] : in[i]; });
  run(*program, {{64, 1, 1}, {64, 1, 1}}, {&in, &in, 3U});
  EXPECT_EQ(in, expected);
}

TEST_F(Pattern, AFewWorkItemsVectoriseTheirLoops) {
  Words in = random_words(std::size_t{4} * 1001);
  EXPECT_EQ(
      result(*kernel("uint sum = 0; for (int j = 0; j < n; ++j) sum += in[i * n + j]; out[i] = sum;"), 4, in, 1001, 1),
      each_of(4, [&](std::ptrdiff_t i) { return std::reduce(in.begin() + i * 1001, in.begin() + (i + 1) * 1001); }));
  EXPECT_THAT(code(), HasSubstr("vector.reduce.add"));
}

TEST_F(Pattern, AnUpdateByCompareAndSwapLeavesTheKernelInPacks) {
  Words in = random_words(256);
  const Words out = result(*kernel(R"(uint x = in[i], was;
                                      for (int j = 0; j < n; ++j) x = x * 5 + 1;
                                      do was = *(volatile global uint*)out; while (atomic_cmpxchg(out, was, max(was, x)) != was);)"),
                           256, in, 2);
  EXPECT_EQ(out[0], std::ranges::max(each_of(256, [&](std::uint32_t i) { return in[i] * 25 + 6; })));
  EXPECT_THAT(dumps.text("width.txt"), Not(HasSubstr(": 1 work-items")));
}

TEST_F(Pattern, AStoreBehindAGatheredTestHasNoBranch) {
  Words in = random_words(1024);
  Words expected(1024);
  for (const std::uint32_t word : in)
    if (in[word % 1024] > 1U << 31) expected[word % 1024] = 1;
  Words out(1024);
  run(*kernel("for (int j = i * n; j < i * n + n; ++j) if (in[in[j] % 1024] > 1u << 31) out[in[j] % 1024] = 1;"),
      {{2, 1, 1}, {1, 1, 1}}, {&out, &in, 512U});
  EXPECT_EQ(out, expected);
  EXPECT_THAT(code(), ContainsRegex("select i1 [^,]*, ptr addrspace.1."));
}

TEST_F(Pattern, AStoreThatIsWiderThanTheSpareVariableKeepsItsBranch) {
  Words in = random_words(1024);
  Words expected(std::size_t{4} * 1024);
  for (const std::uint32_t word : in)
    if (in[word % 1024] > 1U << 31) expected[std::size_t{4} * (word % 1024)] = 1;
  Words out(expected.size());
  run(*kernel(R"(for (int j = i * n; j < i * n + n; ++j)
                   if (in[in[j] % 1024] > 1u << 31) ((global long long*)out)[in[j] % 1024] = 1;)"),
      {{2, 1, 1}, {1, 1, 1}}, {&out, &in, 512U});
  EXPECT_EQ(out, expected);
  EXPECT_THAT(code(), Not(ContainsRegex("select i1 [^,]*, ptr addrspace.1.")));
}

TEST_F(Pattern, AnUnsignedIndexIsTestedForWrappingOnlyInAVastBuffer) {
  constexpr std::size_t bytes = std::size_t{1} << 32;
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(pages, MAP_FAILED);
  const std::span ring(static_cast<std::uint8_t*>(pages), bytes);
  for (std::uint32_t i = 0; i < 128; ++i) ring[i - 5] = static_cast<std::uint8_t>(i + 1);
  const std::span words(static_cast<std::uint32_t*>(pages), bytes / sizeof(std::uint32_t));
  const auto program = kernel("out[i] = ((global uchar*)in)[(uint)i + n];");
  Words out(64);
  run(*program, {{64, 1, 1}, {64, 1, 1}}, {&out, words.first(1024), 3U});
  EXPECT_EQ(out, each_of(64, [](std::uint32_t i) { return i + 9; }));
  EXPECT_THAT(dumps.text("widen.ll"), Not(HasSubstr("rare")));
  run(*program, {{64, 1, 1}, {64, 1, 1}}, {&out, words, -5U});
  EXPECT_EQ(out, each_of(64, [](std::uint32_t i) { return i + 1; }));
  munmap(pages, bytes);
}

TEST_F(Pattern, TheFieldsOfAnIdAreUniformOrSideBySide) {
  Words in = random_words(4096);
  EXPECT_EQ(result(*kernel("out[i] = in[(i >> 3) * n + (i & 7)] + in[i >> 3];"), 256, in, 100),
            each_of(256, [&](std::uint32_t i) { return in[i / 8 * 100 + i % 8] + in[i / 8]; }));
  EXPECT_THAT(code(), Not(ContainsRegex("permd|gather|extractelement <8")));
}

TEST_F(Pattern, VectorsAreTransposedWithin128Bits) {
  Words in = random_words(std::size_t{64} * 20);
  Words out(std::size_t{64} * 20);
  Words expected = out;
  for (std::size_t i = 0; i < 64; ++i)
    for (std::size_t c = 0; c < 4; ++c)
      expected[i * 20 + c] = in[i * 4 + (c + 1) % 4] * std::uint32_t(c + 2) + in[i * 20 + 3 - c];
  run(*kernel(R"(const uint4 v = vload4(i, in), w = vload4(5 * i, in);
                 vstore4((uint4)(v.y * 2 + w.w, v.z * 3 + w.z, v.w * 4 + w.y, v.x * 5 + w.x), 5 * i, out);)"),
      {{64, 1, 1}, {64, 1, 1}}, {&out, &in, 0U});
  EXPECT_EQ(out, expected);
  EXPECT_THAT(code(), HasSubstr("<i32 0, i32 2, i32 8, i32 10, i32 4, i32 6, i32 12, i32 14>"));
  EXPECT_THAT(code(), Not(HasSubstr("<i32 0, i32 4, i32 8, i32 12")));
}

TEST_F(Pattern, MaskedStoresToLocalMemoryAreBlends) {
  Words in = random_words(64);
  EXPECT_EQ(result(*kernel(R"(local uint tile[128];
                              tile[i] = tile[64 + i] = 7;
                              barrier(CLK_LOCAL_MEM_FENCE);
                              if (in[i] & 1) tile[2 * i] = in[i];
                              barrier(CLK_LOCAL_MEM_FENCE);
                              out[i] = tile[126 - 2 * i] + tile[2 * i + 1];)"),
                   64, in, 0),
            each_of(64, [&](std::uint32_t i) { return (in[63 - i] % 2 == 1 ? in[63 - i] : 7) + 7; }));
  EXPECT_THAT(code(), ContainsRegex("load volatile <[0-9]+ x i32>, ptr addrspace.3."));
}

TEST_F(Pattern, GroupsThatAreColumnsTakeTurnsOnTheirOwnPaths) {
  constexpr std::uint32_t width = 74, height = 128;
  const auto program = kernel(R"(local uint column[64][2];
                                 const int x = get_local_id(0), y = get_local_id(1), at = get_global_id(1) * n + i;
                                 uint mine = in[at];
                                 if (get_group_id(0) == 5) return;
                                 for (int turn = 0; turn < get_group_id(0) % 3; ++turn) {
                                   column[y][x] = mine;
                                   barrier(CLK_LOCAL_MEM_FENCE);
                                   mine += column[63 - y][x] * (turn + 2);
                                   barrier(CLK_LOCAL_MEM_FENCE);
                                 }
                                 out[at] = mine;)");
  Words in = random_words(std::size_t{width} * height);
  for (const std::uint32_t group : {1U, 2U}) {
    Words out(in.size());
    run(*program, {{width, height, 1}, {group, 64, 1}}, {&out, &in, width});
    EXPECT_EQ(out, each_of(width * height, [&](std::uint32_t at) {
                const std::uint32_t own = in[at], other = in[(at / width ^ 63) * width + at % width];
                const std::uint32_t column = at % width / group;
                return column == 5 ? 0 : std::array{own, own + 2 * other, 7 * own + 5 * other}[column % 3];
              }));
  }
  EXPECT_THAT(dumps.text("widen.ll"), HasSubstr("alloca [16 x i32]"));
}

TEST_F(Pattern, ALongFirstLaunchHasItsArgumentsAsConstants) {
  const auto program = kernel("uint sum = 0; for (int j = 0; j < n; ++j) sum = sum * 3 + in[i]; out[i] = sum;", 1e-3);
  Words in = random_words(1024);
  for (const std::uint32_t n : {777U, 5U}) {
    std::uint32_t factor = 0;
    for (std::uint32_t j = 0; j < n; ++j) factor = factor * 3 + 1;
    EXPECT_EQ(result(*program, 1024, in, n), each_of(1024, [&](std::uint32_t i) { return in[i] * factor; }));
    if (n == 777) EXPECT_THAT(code(), ContainsRegex("icmp .* 77[67]"));
  }
}

// That is what lets a kernel which calls them be tuned.
TEST_F(Pattern, TheHostsFunctionsGiveTheSameBitsAtEveryWidth) {
  Words in = each_of(512, [](std::uint32_t i) {
    return std::bit_cast<std::uint32_t>(std::ldexp(1.0F + float(i) / 700, int(i % 37) - 4));
  });
  const auto bits = [&](std::uint64_t group) {
    return result(*kernel(R"(const float x = as_float(in[get_group_id(0) * get_local_size(0) + get_local_id(0)]);
                             const double y = x;
                             barrier(CLK_LOCAL_MEM_FENCE);
                             out[i] = as_uint(sin(x)) + 3 * as_uint(cbrt(x)) + 5 * as_uint(lgamma(x)) +
                                      7 * (uint)as_ulong(cos(y)) + 9 * (uint)as_ulong(erf(y)) + 11 * (uint)as_ulong(atan2(y, 3));)"),
                  512, in, 0, group);
  };
  EXPECT_EQ(bits(64), bits(1));
  EXPECT_THAT(code(), testing::AllOf(HasSubstr("@Sleef_cbrtf_u10("), HasSubstr("@Sleef_cbrtf8_u10(")));
}

}  // namespace
}  // namespace heddle::compiler
