// convert_T with each rounding mode and saturation, and the loads and stores of halves.
#include <fmt/format.h>

#include <functional>

#include "conformance/builtins/formats.h"
#include "conformance/builtins/numbers.h"
#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

class Conversions : public Fixture {
 protected:
  // Runs `statement` for each input x and each rounding mode, which stands for {0}, and gives out[].
  template <class Out, class In>
  std::vector<Out> in_each_rounding(const std::vector<In>& in, const std::string& out_type,
                                    const std::string& statement) const {
    std::string body;
    for (const Rounding& rounding : roundings)
      body += fmt::format(fmt::runtime(statement), rounding.suffix) + "; ++at;\n";
    const Memory out = zeros<Out>(in.size() * roundings.size());
    run(kernel(fmt::format(R"(#ifdef cl_khr_fp16
                              #pragma OPENCL EXTENSION cl_khr_fp16 : enable
                              #endif
                              kernel void k(global const {0}* in, global {1}* out) {{
                                const {0} x = in[get_global_id(0)];
                                size_t at = 4 * get_global_id(0);
                                {2}
                              }})",
                           type_name<In>(), out_type, body)),
        {in.size()}, buffer(in), out);
    return read<Out>(out);
  }

  template <class From, class To>
  void expect_exact() const {
    const std::vector<From> in = sample_values<From>(256);
    const std::string call = "convert_" + type_name<To>() + (std::is_integral_v<To> ? "_sat" : "");
    const std::vector<To> results = in_each_rounding<To>(in, type_name<To>(), "out[at] = " + call + "{0}(x)");
    for (size_t i = 0; i < results.size(); ++i) {
      ASSERT_PRED2(same, results[i], converted<To>(in[i / 4], roundings[i % 4]))
          << call << roundings[i % 4].suffix << " of the " << type_name<From>() << ' ' << +in[i / 4];
    }
  }

  template <class From>
  void expect_halves(const std::vector<From>& in, const std::string& statement) const {
    const auto results = in_each_rounding<uint16_t>(in, "half", statement);
    for (size_t i = 0; i < results.size(); ++i) {
      ASSERT_EQ(half_ulp_error(results[i], rounded_to(half_format, in[i / 4], roundings[i % 4])), 0)
          << roundings[i % 4].suffix << " of the " << type_name<From>() << ' ' << +in[i / 4];
    }
  }

  // Some halves, the ties between each and the next, and the values just beside those.
  template <class From>
  void expect_halves_rounded(const std::string& statement) const {
    std::vector<From> in = sample_values<From>(256);
    for (const int bits : {0, 1, 0x3ff, 0x400, 0x3c00, 0x3c01, 0x7bfe, 0x7bff}) {
      const Exact low = value_of_half(static_cast<uint16_t>(bits));
      const auto tie = static_cast<From>(low + std::ldexp(1.0L, std::max(bits >> 10, 1) - 26));
      for (const From x : {static_cast<From>(low), tie, std::nextafter(tie, From{0}), std::nextafter(tie, From{1e9})})
        in.insert(in.end(), {x, -x});
    }
    expect_halves(in, statement);
  }
};

TEST_F(Conversions, FloatsRoundAndSaturateToIntegersAndNanBecomesZero) {
  for_each_integer([&]<class To>(To) { expect_exact<float, To>(); });
}

TEST_F(Conversions, IntegersSaturate) {
  SKIP_BY_WAY_OF_SPIRV("Clang converts from a signed integer as from an unsigned one");
  expect_exact<int64_t, uint8_t>();
  expect_exact<uint64_t, int64_t>();
  expect_exact<int32_t, int16_t>();
  expect_exact<int8_t, uint32_t>();
}

TEST_F(Conversions, IntegersRoundToFloats) {
  expect_exact<int32_t, float>();
  expect_exact<uint32_t, float>();
  expect_exact<int64_t, float>();
  expect_exact<uint64_t, float>();
}

TEST_F(Conversions, DoublesRoundAndSaturate) {
  SKIP_WITHOUT("cl_khr_fp64");
  expect_exact<double, float>();
  expect_exact<double, int32_t>();
  expect_exact<double, uint64_t>();
  expect_exact<int64_t, double>();
  expect_exact<uint64_t, double>();
}

TEST_F(Conversions, HalfsAreStoredCorrectlyRounded) {
  expect_halves_rounded<float>("vstore_half{0}(x, at, out)");
  if (supports("cl_khr_fp64")) expect_halves_rounded<double>("vstore_half{0}(x, at, out)");
}

TEST_F(Conversions, FloatsAndDoublesRoundOnceToHalves) {
  SKIP_WITHOUT("cl_khr_fp16");
  expect_halves_rounded<float>("out[at] = convert_half3{0}((float3)(0, 0, x)).z");
  if (supports("cl_khr_fp64")) expect_halves_rounded<double>("out[at] = convert_half{0}(x)");
}

TEST_F(Conversions, IntegersRoundToHalves) {
  SKIP_WITHOUT("cl_khr_fp16");
  for_each_integer([&]<class From>(From) {
    std::vector<From> in = sample_values<From>(256);
    for (const int tie : {2049, 2051, 65520})
      for (const int x : {tie - 1, tie, tie + 1}) in.insert(in.end(), {static_cast<From>(x), static_cast<From>(-x)});
    expect_halves(in, "out[at] = convert_half{0}(x)");
  });
}

TEST_F(Conversions, EveryHalfRoundsAndSaturatesToIntegers) {
  SKIP_WITHOUT("cl_khr_fp16");
  const auto in = tabulate<uint16_t>(65536, std::identity());
  for_each_integer([&]<class To>(To) {
    const std::string call = "convert_" + type_name<To>() + "_sat";
    const auto results = in_each_rounding<To>(in, type_name<To>(), "out[at] = " + call + "{0}(as_half(x))");
    for (size_t i = 0; i < results.size(); ++i)
      ASSERT_EQ(results[i], converted<To>(value_of_half(in[i / 4]), roundings[i % 4])) << call << ' ' << i;
  });
}

TEST_F(Conversions, HalfsAreLoadedExactly) {
  const auto halfs = tabulate<uint16_t>(2048, [](size_t i) { return i * 32 + i % 3; });
  const Memory out = zeros<float>(halfs.size());
  run(kernel(R"(kernel void k(global const half* in, global float4* out) {
                  out[get_global_id(0)] = vload_half4(get_global_id(0), in);
                })"),
      {halfs.size() / 4}, buffer(halfs), out);
  const std::vector<float> results = read<float>(out);
  for (size_t i = 0; i < halfs.size(); ++i) ASSERT_EQ(ulp_error(results[i], value_of_half(halfs[i])), 0) << halfs[i];
}

TEST_F(Conversions, AlignedVectorsOfThreeHalfsTakeTheRoomOfFour) {
  SKIP_BY_WAY_OF_SPIRV("Clang turns vloada_half3 into vload_half3");
  const Memory halfs = buffer(tabulate<uint16_t>(16, [](size_t i) { return i; }));
  run(kernel(R"(kernel void k(global half* h) {
                  vstorea_half3(vload_half3(1, h), 2, h);
                  vstore_half3(vloada_half3(1, h), 4, h);
                })"),
      {1}, halfs);
  EXPECT_THAT(read<uint16_t>(halfs), testing::ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 3, 4, 5, 11, 4, 5, 6, 15));
}

}  // namespace
}  // namespace heddle::conformance
