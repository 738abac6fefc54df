// convert_T with each rounding mode and saturation, and the loads and stores of halfs.
#include <fmt/format.h>

#include <array>

#include "conformance/builtins/numbers.h"
#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

struct Rounding {
  const char* suffix;
  Exact (*to_integer)(Exact);
};

const std::array<Rounding, 4> roundings{
    {{"_rte", std::rint}, {"_rtz", std::trunc}, {"_rtp", std::ceil}, {"_rtn", std::floor}}};

struct FloatFormat {
  int digits;
  int min_exponent;
  Exact max;
};

constexpr FloatFormat half_format{11, -13, 65504};

Exact rounded_to(FloatFormat format, Exact value, const Rounding& rounding) {
  if (value == 0 || !std::isfinite(value)) return value;
  const int last_place = std::max(std::ilogb(value) + 1, format.min_exponent) - format.digits;
  const Exact result = std::ldexp(rounding.to_integer(std::ldexp(value, -last_place)), last_place);
  if (std::abs(result) <= format.max) return result;
  const bool rounds_away = rounding.to_integer(std::copysign(0.75L, value)) != 0;
  return std::copysign(rounds_away ? INFINITY : format.max, value);
}

template <class To>
Exact converted(Exact value, const Rounding& rounding) {
  using Limits = std::numeric_limits<To>;
  if (!Limits::is_integer) return rounded_to({Limits::digits, Limits::min_exponent, Limits::max()}, value, rounding);
  return std::isnan(value) ? 0 : std::clamp<Exact>(rounding.to_integer(value), Limits::min(), Limits::max());
}

Exact value_of_half(uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const Exact finite = std::ldexp(Exact(exponent == 0 ? fraction : fraction + 1024), std::max(exponent, 1) - 25);
  return (bits & 0x8000 ? -1 : 1) * (exponent < 31 ? finite : fraction == 0 ? INFINITY : NAN);
}

bool same(Exact a, Exact b) { return a == b || (std::isnan(a) && std::isnan(b)); }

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
    run(kernel(fmt::format(R"(kernel void k(global const {0}* in, global {1}* out) {{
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

  // Each half, the ties between it and the next, and the values just beside those.
  template <class From>
  void expect_halfs_rounded() const {
    std::vector<From> in = sample_values<From>(256);
    for (const int bits : {0, 1, 0x3ff, 0x400, 0x3c00, 0x3c01, 0x7bfe, 0x7bff}) {
      const Exact low = value_of_half(static_cast<uint16_t>(bits));
      const auto tie = static_cast<From>(low + std::ldexp(1.0L, std::max(bits >> 10, 1) - 26));
      for (const From x : {static_cast<From>(low), tie, std::nextafter(tie, From{0}), std::nextafter(tie, From{1e9})})
        in.insert(in.end(), {x, -x});
    }
    const auto results = in_each_rounding<uint16_t>(in, "half", "vstore_half{0}(x, at, out)");
    for (size_t i = 0; i < results.size(); ++i) {
      ASSERT_PRED2(same, value_of_half(results[i]), rounded_to(half_format, in[i / 4], roundings[i % 4]))
          << roundings[i % 4].suffix << " of the " << type_name<From>() << ' ' << in[i / 4];
    }
  }
};

TEST_F(Conversions, FloatsRoundAndSaturateToIntegersAndNanBecomesZero) {
  for_each_integer([&]<class To>(To) { expect_exact<float, To>(); });
}

TEST_F(Conversions, IntegersSaturate) {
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
  expect_halfs_rounded<float>();
  if (supports("cl_khr_fp64")) expect_halfs_rounded<double>();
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
