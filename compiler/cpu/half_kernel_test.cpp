// Halves on each kind of processor, against LLVM's arithmetic in software.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <llvm/ADT/APFloat.h>

#include <bit>
#include <cstdint>
#include <string_view>

#include "compiler/testing/runner.h"

namespace heddle::compiler {
namespace {

using llvm::APFloat;

APFloat half_from_bits(std::uint32_t bits) { return {APFloat::IEEEhalf(), llvm::APInt(16, bits & 0xffff)}; }

APFloat in_format(const llvm::fltSemantics& format, APFloat value) {
  bool is_inexact = false;
  value.convert(format, APFloat::rmNearestTiesToEven, &is_inexact);
  return value;
}

class CpuHalves : public testing::TestWithParam<SimdLimit> {
 protected:
  // The expression is of a word w, whose upper and lower parts are the halves x and y. Every half is an x.
  static void expect_as(std::string_view expression, std::uint32_t mask, APFloat (*reference)(std::uint32_t w)) {
    const Dumps dumps;
    const auto program = build(fmt::format(R"(#pragma OPENCL EXTENSION cl_khr_fp16 : enable
                                              kernel void k(global uint* p) {{
                                                const uint w = p[get_global_id(0)];
                                                const half x = as_half2(w).y, y = as_half2(w).x;
                                                p[get_global_id(0)] = as_ushort((half)({}));
                                              }})",
                                           expression),
                               {.simd = GetParam(), .dump_folder = dumps.path(), .always_vectorise = true});
    Words in(65536);
    for (std::uint32_t i = 0; i < in.size(); ++i) in[i] = i << 16 | (i * 2654435761U >> 13 & mask);
    Words out = in;
    run(*program, {{out.size(), 1, 1}, {64, 1, 1}}, {&out});
    for (std::size_t i = 0; i < in.size(); ++i) {
      const APFloat got = half_from_bits(out[i]), expected = in_format(APFloat::IEEEhalf(), reference(in[i]));
      ASSERT_TRUE(expected.isNaN() ? got.isNaN() : got.bitwiseIsEqual(expected)) << expression << " of " << in[i];
    }
    // Such as __truncdfhf2 and __extendhfsf2.
    EXPECT_THAT(dumps.text("code.o"),
                testing::Not(testing::AnyOf(testing::HasSubstr("__trunc"), testing::HasSubstr("__extend"))))
        << expression;
  }
};

INSTANTIATE_TEST_SUITE_P(, CpuHalves,
                         testing::Values(SimdLimit::none, SimdLimit::sse, SimdLimit::avx2, SimdLimit::widest));

TEST_P(CpuHalves, ArithmeticRoundsEachResultAndCallsNoLibrary) {
  expect_as("isfinite(x) && x < y ? x / y : x * y - 3", 0xffff, [](std::uint32_t w) {
    APFloat x = half_from_bits(w >> 16);
    if (x.isFinite() && x < half_from_bits(w)) return x / half_from_bits(w);
    x.fusedMultiplyAdd(half_from_bits(w), half_from_bits(0xc200), APFloat::rmNearestTiesToEven);
    return x;
  });
}

// Many products are ties, which a term that is too small for a float decides.
TEST_P(CpuHalves, AFusedSumRoundsOnce) {
  expect_as("fma(x, 1.5h, y)", 0x8003, [](std::uint32_t w) {
    APFloat x = half_from_bits(w >> 16);
    x.fusedMultiplyAdd(half_from_bits(0x3e00), half_from_bits(w), APFloat::rmNearestTiesToEven);
    return x;
  });
}

TEST_P(CpuHalves, FloatsDoublesAndIntegersRoundOnce) {
  expect_as("as_float(w)", 0xf001, [](std::uint32_t w) { return APFloat(std::bit_cast<float>(w)); });
  expect_as("as_double((ulong)(w & ~1) << 32 | (w & 1))", 0xfe01,
            [](std::uint32_t w) { return APFloat(std::bit_cast<double>(std::uint64_t{w & ~1U} << 32 | (w & 1))); });
  expect_as("(long)as_int(w) >> 14", 0xffff,
            [](std::uint32_t w) { return APFloat(static_cast<double>(std::bit_cast<std::int32_t>(w) >> 14)); });
}

}  // namespace
}  // namespace heddle::compiler
