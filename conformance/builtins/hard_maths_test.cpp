// The maths functions where random arguments seldom go, and under the options that relax them.
#include <fmt/format.h>

#include "conformance/builtins/numbers.h"
#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

class HardMaths : public Fixture {
 protected:
  using Reference = Exact (*)(Exact);

  template <class T>
  std::vector<T> results_of(const std::string& call, const std::vector<T>& xs, const std::string& options = "") const {
    const Memory values = buffer(xs);
    run(kernel(fmt::format("kernel void k(global {0}* v) {{ {0} x = v[get_global_id(0)]; v[get_global_id(0)] = {1}; }}",
                           type_name<T>(), call),
               options),
        {xs.size()}, values);
    return read<T>(values);
  }

  template <class T>
  void expect_ulps(const std::string& call, Reference reference, double ulps, const std::vector<T>& xs,
                   const std::string& options = "") const {
    const std::vector<T> results = results_of(call, xs, options);
    for (size_t i = 0; i < xs.size(); ++i)
      ASSERT_LE(ulp_error(results[i], reference(xs[i])), ulps) << fmt::format("{} with x = {:a}", call, xs[i]);
  }

  static std::vector<float> from_to(double low, double high) {
    return tabulate<float>(8192, [&](size_t i) { return low + (high - low) * static_cast<double>(i) / 8191; });
  }

  // Angles of every size, and `nearest`, the number of its type that is nearest to a multiple of pi/2.
  template <class T>
  void expect_large_angles(T nearest) const {
    std::vector<T> xs{nearest, -nearest, 2 * nearest};
    for (int exponent = 15; exponent < std::numeric_limits<T>::max_exponent; ++exponent)
      for (int copy = 0; copy < 8; ++copy) {
        const auto scrambled = static_cast<int64_t>(xs.size() * 0x9e3779b97f4a7c15U);
        xs.push_back(static_cast<T>(std::ldexp(static_cast<Exact>(scrambled), exponent - 63)));
      }
    expect_ulps("sin(x)", sinl, 4, xs);
    expect_ulps("cos(x)", cosl, 4, xs);
    expect_ulps("tan(x)", tanl, 5, xs);
  }
};

TEST_F(HardMaths, LargeAnglesAreReducedExactly) {
  expect_large_angles(16367173 * 0x1p72F);
  if (supports("cl_khr_fp64")) expect_large_angles(6381956970095103 * 0x1p797);
}

TEST_F(HardMaths, HalfFunctionsKeepTheirRelativeErrorNearTheirZeros) {
  const auto quarter_turns = tabulate<float>(41721, [](size_t i) { return static_cast<Exact>(i) * M_PI_2l; });
  for (const std::vector<float>& xs : {quarter_turns, from_to(-0.1, 0.1), from_to(-65536, 65536), {-0.0F}}) {
    expect_ulps("half_sin(x)", sinl, 8192, xs);
    expect_ulps("half_cos(x)", cosl, 8192, xs);
    expect_ulps("half_tan(x)", tanl, 8192, xs);
  }
  for (const std::vector<float>& xs : {from_to(0.9999, 1.0001), from_to(0.9, 1.1)}) {
    expect_ulps("half_log(x)", logl, 8192, xs);
    expect_ulps("half_log2(x)", log2l, 8192, xs);
    expect_ulps("half_log10(x)", log10l, 8192, xs);
  }
}

TEST_F(HardMaths, ExponentialsAreAccurateUpToOverflowAndIntoTheDenormals) {
  expect_ulps("exp(x)", expl, 3, from_to(87, 88.72));
  expect_ulps("exp10(x)", exp10l, 3, from_to(37, 38.53));
  expect_ulps("tanh(x)", tanhl, 5, from_to(0.4, 1.2));
  if (!(device_info<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM)) return;
  expect_ulps("exp(x)", expl, 3, from_to(-90, -86));
  expect_ulps("exp10(x)", exp10l, 3, from_to(-39, -37));
  expect_ulps("log(x)", logl, 3, from_to(0, 0x1p-125));
}

// The limits are those of the specification's table for -cl-unsafe-math-optimizations.
TEST_F(HardMaths, RelaxedFunctionsAreWithinTheirWiderLimits) {
  const std::string relaxed = "-cl-fast-relaxed-math";
  const double absolute_in_ulps_of_three = 0x1p-11 / 0x1p-22;
  expect_ulps(
      "sin(x) + 3", [](Exact x) { return sinl(x) + 3; }, absolute_in_ulps_of_three / 2, from_to(-3.14, 3.14), relaxed);
  expect_ulps(
      "cos(x) + 3", [](Exact x) { return cosl(x) + 3; }, absolute_in_ulps_of_three / 2, from_to(-3.14, 3.14), relaxed);
  expect_ulps("exp(x)", expl, 3 + 2 * 4, from_to(4, 5), relaxed);
  expect_ulps("log(x)", logl, 3, from_to(2, 100), relaxed);
  expect_ulps("log2(x)", log2l, 3, from_to(2, 100), relaxed);
  expect_ulps("pow(x, 3.0f)", [](Exact x) { return x * x * x; }, 8192, from_to(-9, 9), relaxed);
  expect_ulps("powr(2.5f, x)", [](Exact x) { return powl(2.5L, x); }, 8192, from_to(-9, 9), relaxed);
}

TEST_F(HardMaths, FlushingDenormalsLeavesOtherNumbersAlone) {
  const std::string flushing = "-cl-denorms-are-zero";
  expect_ulps("exp(x)", expl, 3, from_to(-87, 88), flushing);
  expect_ulps("sin(x)", sinl, 4, from_to(-1e6, 1e6), flushing);
  expect_ulps("pow(x, 1.25f)", [](Exact x) { return powl(x, 1.25L); }, 16, from_to(0, 1e6), flushing);
  expect_ulps("fmax(floor(x), (float)(int)x)", truncl, 0, from_to(1, 1e6), flushing);
}

}  // namespace
}  // namespace heddle::conformance
