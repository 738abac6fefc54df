#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstring>
#include <random>

#include "compiler/testing/runner.h"

namespace heddle::compiler {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

struct Made {
  std::string report;
  std::string widened;
  std::string optimised;
};

bool has_avx2() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

bool has_avx512() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#else
  return false;
#endif
}

// `in` is a page between two that cannot be read. Gives what the compiler made for the widest registers.
Made expect_results_of_scalar_code(std::string_view body, const Range& range) {
  constexpr std::size_t page = 4096;
  auto* pages = static_cast<std::uint32_t*>(mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const std::span in(pages + page / sizeof *pages, page / sizeof *pages);
  EXPECT_EQ(mprotect(in.data(), page, PROT_READ | PROT_WRITE), 0);
  std::ranges::generate(in, std::mt19937(static_cast<std::uint32_t>(body.size())));
  const Dumps dumps;
  const auto output = [&](SimdLimit simd) {
    const std::string source = fmt::format(R"(kernel void k(global const uint* in, global uint* out, uint five) {{
                                                const int x = get_global_id(0), y = get_global_id(1);
                                                out += y * get_global_size(0) + x;
                                                {}
                                              }})",
                                           body);
    Words out(range.global[0] * range.global[1]);
    run(*build(source, {.simd = simd,
                        .dump_folder = simd == SimdLimit::widest ? dumps.path() : "",
                        .tuning_patience = 1e6,
                        .always_vectorise = true}),
        range, {in, &out, 5U});
    return out;
  };
  const Words expected = output(SimdLimit::none);
  for (const SimdLimit simd : {SimdLimit::widest, SimdLimit::avx2, SimdLimit::sse})
    EXPECT_TRUE(output(simd) == expected) << body;
  munmap(pages, 3 * page);
  return {dumps.text("width.txt"), dumps.text("widen.ll"), dumps.text("optimise.ll")};
}

TEST(Vectoriser, LoadsNothingBeyondTheEndsOfABufferForLanesThatLieClose) {
  bool has_windows = false;
  for (const char* body :
       {"if (x > 2 && x % 7) *out = ((global const uchar*)in)[x - 3] + ((global const ushort*)in)[2050 - x];",
        "*out = in[x ^ five] + in[1023 - x / 3] + ((global const uchar*)in)[4095 - x * 3 / 2];",
        "if (x > 1) *out = in[(uint)(x + x / 64 * 64) / 2 - 1] + ((global const ulong*)in)[(uint)(x - 1) / 2];",
        "for (int i = 0; i < five; ++i) if (x % 64 >= 16 + i) *out += in[(x % 64 < 16 ? 1 << 20 : x) ^ i];"}) {
    const Made made = expect_results_of_scalar_code(body, {{1024, 1, 1}, {64, 1, 1}});
    has_windows |= testing::Value(made.optimised, ContainsRegex("avx2.permd|vpermi2var"));
  }
  EXPECT_EQ(has_windows, has_avx2());
}

TEST(Vectoriser, FindsLocalMemoryFromAPointerFarOutsideIt) {
  expect_results_of_scalar_code(R"(local uint tile[64];
                                   if (x >= 7) tile[x - 7] = in[x];
                                   barrier(CLK_LOCAL_MEM_FENCE);
                                   local uint* far = tile - ((long)five << 28);
                                   *out = far[(five << 28) + in[x] % 57];)",
                                {{64, 1, 1}, {64, 1, 1}});
}

void expect_rows_together(std::string_view body, const Range& range) {
  const Made made = expect_results_of_scalar_code(body, range);
  EXPECT_THAT(made.report, ContainsRegex("rows at once in this launch"));
  EXPECT_THAT(made.widened, ContainsRegex(R"(define [^@]*@(work_item|region)[.0-9]*[.][0-9]+[.]pack)"));
}

TEST(Vectoriser, RunsRowsTogetherThroughGuardsBranchesAndBarriers) {
  const char* loop = "for (int i = 0; i < five; ++i) sum = sum * 3 + in[i * 40 + x] * in[y + i];";
  expect_rows_together(fmt::format("if (x + y > 290 || y == 7) return; uint sum = 0; {} *out = sum;", loop),
                       {{37, 283, 1}, {1, 1, 1}});
  expect_rows_together(R"(uint sum = 0, count = 0;
                                   for (int i = 0; i < five; ++i)
                                     if (count < 3)
                                       if (in[y + i] & 1) sum += in[i * 40 + x], ++count;
                                   *out = sum;)",
                       {{16, 256, 1}, {1, 1, 1}});
  expect_rows_together(fmt::format(R"(local uint tile[8][8];
                                               uint sum = y, table[4] = {{1, 2, 3, x}};
                                               for (int turn = 0; turn < five; ++turn) {{
                                                 {0}
                                                 if ((x + y + turn) % 3) table[sum & 3] += in[sum % 64];
                                                 barrier(CLK_LOCAL_MEM_FENCE);
                                                 tile[y % 8][x % 8] = sum + table[turn & 3];
                                                 barrier(CLK_LOCAL_MEM_FENCE);
                                                 for (int i = 0; i < five; ++i) sum += tile[i][x % 8];
                                               }}
                                               *out = sum;)",
                                   loop),
                       {{16, 16, 1}, {8, 8, 1}});
}

TEST(Vectoriser, PacksAlongTheSecondDimensionWhereThatIsContiguous) {
  const Made made = expect_results_of_scalar_code(
      "uint sum = 0; for (int i = 0; i < five; ++i) sum += in[x * 21 + y + i] * in[(x + i) * 20 + y]; *out = sum;",
      {{6, 21, 1}, {3, 7, 1}});
  EXPECT_THAT(made.report, HasSubstr("along dimension 1"));
}

TEST(Vectoriser, SumsVectorsBeforeItTakesThemApart) {
  unsigned summed_whole = 0;
  for (const char* body :
       {"uint4 s = v[x] * v[x + 64] + v[x + 128]; *out = s.x - s.y * s.z + (s.w >> 1);",
        "uint4 s = 1; for (int i = 0; i < five; ++i) s = s * 3 + v[x + 32 * i]; *out = s.x - s.y * s.z + (s.w >> 1);",
        R"(uint4 s = v[x] + v[x + 40] + v[x + 80];
           for (int i = 0; i < five; ++i) *out += s.x * s.y - s.z * s.w, s ^= v[x + i] + v[x + 9];)",
        "uint4 s = 0; for (int i = 0; i < x % 7; ++i) s += v[x + i] * v[x + 64 + i]; *out = s.x - s.y * s.z + s.w;",
        "uint4 s = v[x] - v[x + 1], t = s * v[x + 2]; if (s.z & 1) t += v[x + 3] * s; *out = t.x - t.y * t.z + t.w;"}) {
    const Made made = expect_results_of_scalar_code(
        fmt::format("global const uint4* v = (global const uint4*)in; {}", body), {{100, 1, 1}, {1, 1, 1}});
    const int lanes = std::stoi(made.report.substr(std::strlen("k: ")));
    summed_whole += testing::Value(made.optimised, HasSubstr(fmt::format("add <{} x i32>", 4 * lanes))) ? 1 : 0;
  }
  // The first four. LLVM alone manages only the two of those whose sums are not carried round a loop.
  EXPECT_GE(summed_whole, 4U);
}

TEST(Vectoriser, PacksThatPassAGuardWholeAgreeWithThoseThatDoNot) {
  for (const char* body :
       {"if (x >= 200 + five) return; *out = in[x + 819];",
        "uint v = 7; if (x != 0 && x != 45 * five) v = in[x - 1] + in[x + 1]; else *out = 1; *out += v * in[x];",
        "uint v = x; if (x > five) for (int i = 0; i < x % 4 + five; ++i) if ((v += in[x + i]) & 8) return; *out = v;"})
    EXPECT_THAT(expect_results_of_scalar_code(body, {{256, 1, 1}, {64, 1, 1}}).widened, HasSubstr(".whole"));
}

TEST(Vectoriser, JoinsBitwiseFunctionsOfThreeValues) {
  for (const char* type : {"uchar", "uint", "ulong"}) {
    const Made made = expect_results_of_scalar_code(fmt::format(R"(global const {0}* v = (global const {0}*)in;
                                                 {0} a = v[x], b = v[x + 100], c = v[x + 200];
                                                 for (int i = 0; i < five; ++i) {{
                                                   a += (a & b) | (c & (a ^ b));
                                                   b += c ^ (a | ~b);
                                                   c += ((a & b) ^ (b & c) ^ (~c & a)) | (i & 5 & b);
                                                 }}
                                                 *out = a + b + (c >> (4 * sizeof c));)",
                                                                type),
                                                    {{256, 1, 1}, {64, 1, 1}});
    if (has_avx512() && type != std::string_view("uchar")) EXPECT_THAT(made.optimised, HasSubstr("pternlog")) << type;
  }
}

TEST(Vectoriser, PrefetchesForALoopThatStepsByPages) {
  const char* body = "for (int i = 0; i < five / 5; ++i) *out += in[x + i * 4096];";
  EXPECT_THAT(expect_results_of_scalar_code(body, {{256, 1, 1}, {64, 1, 1}}).optimised, HasSubstr("llvm.prefetch"));
}

TEST(Vectoriser, LoadsFourTurnsAtOnceWhereEachItemWalksARow) {
  const char* body = "uint sum = 0; for (int i = 0; i < five * 3; ++i) sum = sum * 3 + in[x * 16 + i]; *out = sum;";
  EXPECT_THAT(expect_results_of_scalar_code(body, {{64, 1, 1}, {64, 1, 1}}).widened,
              ContainsRegex("load <4 x i32>, ptr addrspace"));
}

}  // namespace
}  // namespace heddle::compiler
