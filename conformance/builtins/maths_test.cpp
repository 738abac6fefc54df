// The maths and common functions against long double references: their limits in ULPs, and their edge cases.
#include <fmt/format.h>

#include "conformance/builtins/formats.h"
#include "conformance/builtins/numbers.h"
#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

constexpr Exact not_a_number = std::numeric_limits<Exact>::quiet_NaN();
constexpr double rounded = 0.5;

struct Function {
  const char*
      call;  // Of the reals x and y and the int n. A second result may go to the real `part` or the int `count`.
  double ulps;
  Exact (*reference)(Exact x, Exact y, int n);
  bool (*is_defined)(Exact x, Exact y) = [](Exact, Exact) { return true; };
};

#define OF(expression) \
  []([[maybe_unused]] Exact x, [[maybe_unused]] Exact y, [[maybe_unused]] int n) -> Exact { return expression; }
#define WHERE(condition) []([[maybe_unused]] Exact x, [[maybe_unused]] Exact y) { return condition; }
#define AS_IN_C(name, ulps) \
  Function { #name "(x)", ulps, OF(std::name(x)) }
#define AS_IN_C_2(name, ulps) \
  Function { #name "(x, y)", ulps, OF(std::name(x, y)) }

Exact sin_pi(Exact x) {
  const Exact r = std::remainder(x, 2.0L);
  if (std::trunc(r) == r) return std::copysign(0.0L, x);
  return std::sin(M_PIl * (std::abs(r) > 0.5L ? std::copysign(1.0L, r) - r : r));
}

Exact cos_pi(Exact x) { return sin_pi(0.5L - std::abs(std::remainder(x, 2.0L))); }

Exact pow_r(Exact x, Exact y) {
  const bool is_indeterminate = std::isnan(y * std::log(x));
  return is_indeterminate ? not_a_number : std::pow(std::abs(x), y);
}

Exact root_n(Exact x, int n) {
  if (n == 0 || (x < 0 && n % 2 == 0)) return not_a_number;
  return std::copysign(std::pow(std::abs(x), 1.0L / n), n % 2 == 0 ? 1 : x);
}

// Its lowest three bits are all that C promises.
Exact quotient_bits(Exact x, Exact y) {
  int quotient = 0;
  return std::isnan(std::remquo(x, y, &quotient)) ? 0 : quotient % 8;
}

Exact by_magnitude(Exact x, Exact y, bool larger) {
  if (std::abs(x) > std::abs(y)) return larger ? x : y;
  if (std::abs(x) < std::abs(y)) return larger ? y : x;
  return larger ? std::fmax(x, y) : std::fmin(x, y);
}

bool is_pole(Exact x) { return x <= 0 && std::trunc(x) == x; }

const std::vector<Function> exponentials{
    AS_IN_C(exp, 3),   AS_IN_C(exp2, 3),  {"exp10(x)", 3, OF(std::pow(10.0L, x))},
    AS_IN_C(expm1, 3), AS_IN_C(sinh, 4),  AS_IN_C(cosh, 4),
    AS_IN_C(tanh, 5),  AS_IN_C(log, 3),   AS_IN_C(log2, 3),
    AS_IN_C(log10, 3), AS_IN_C(log1p, 2), AS_IN_C(asinh, 4),
    AS_IN_C(acosh, 4), AS_IN_C(atanh, 5),
};

const std::vector<Function> powers{
    AS_IN_C_2(pow, 16),
    {"powr(x, y)", 16, OF(pow_r(x, y))},
    {"pown(x, n)", 16, OF(std::pow(x, static_cast<Exact>(n)))},
    {"pow(x, (T)(n & 31) / 2)", 16, OF(std::pow(x, static_cast<Exact>(n & 31) / 2))},
    {"powr(x, (T)(n & 31) / 2)", 16, OF(pow_r(x, static_cast<Exact>(n & 31) / 2))},
    {"pown(x, n & 15)", 16, OF(std::pow(x, static_cast<Exact>(n & 15)))},
    {"pow(x, (T)0.5)", 16, OF(std::pow(x, 0.5L))},
    {"pow(x, (T)7.5)", 16, OF(std::pow(x, 7.5L))},
    {"rootn(x, n)", 16, OF(root_n(x, n))},
    {"rsqrt(x)", 2, OF(1 / std::sqrt(x))},
    AS_IN_C(sqrt, 3),
    AS_IN_C(cbrt, 2),
    AS_IN_C_2(hypot, 4),
};

const std::vector<Function> trigonometry{
    AS_IN_C(sin, 4),
    AS_IN_C(cos, 4),
    AS_IN_C(tan, 5),
    {"sincos(x, &part)", 4, OF(std::sin(x))},
    {"sincos(x, &part), part", 4, OF(std::cos(x))},
    {"sinpi(x)", 4, OF(sin_pi(x))},
    {"cospi(x)", 4, OF(cos_pi(x))},
    {"tanpi(x)", 6, OF(sin_pi(x) / cos_pi(x))},
    AS_IN_C(asin, 4),
    AS_IN_C(acos, 4),
    AS_IN_C(atan, 5),
    AS_IN_C_2(atan2, 6),
    {"asinpi(x)", 5, OF(std::asin(x) / M_PIl)},
    {"acospi(x)", 5, OF(std::acos(x) / M_PIl)},
    {"atanpi(x)", 5, OF(std::atan(x) / M_PIl)},
    {"atan2pi(x, y)", 6, OF(std::atan2(x, y) / M_PIl)},
    {"degrees(x)", 2, OF(x * 180 / M_PIl)},
    {"radians(x)", 2, OF(x * M_PIl / 180)},
};

const std::vector<Function> special{
    AS_IN_C(erf, 16),
    AS_IN_C(erfc, 16),
    AS_IN_C(tgamma, 16),
    // The specification sets no limit for lgamma. This one only tells it from another function.
    {"lgamma(x)", 1024, OF(std::lgamma(x)), WHERE(is_pole(x) || (x > -1 && x < 1e30L))},
    {"lgamma_r(x, &count), count", 0,
     OF(is_pole(x)                     ? 0
        : std::signbit(std::tgamma(x)) ? -1
                                       : 1),
     WHERE(std::isfinite(x))},
};

const std::vector<Function> exact{
    AS_IN_C(ceil, 0),
    AS_IN_C(floor, 0),
    AS_IN_C(rint, 0),
    AS_IN_C(round, 0),
    AS_IN_C(trunc, 0),
    AS_IN_C(logb, 0),
    AS_IN_C_2(copysign, 0),
    AS_IN_C_2(fmod, 0),
    AS_IN_C_2(remainder, 0),
    AS_IN_C_2(fdim, rounded),
    {"fmin(x, y)", 0, OF(std::fmin(x, y)), WHERE(x != y)},
    {"fmax(x, y)", 0, OF(std::fmax(x, y)), WHERE(x != y)},
    {"minmag(x, y)", 0, OF(by_magnitude(x, y, false)), WHERE(x != y)},
    {"maxmag(x, y)", 0, OF(by_magnitude(x, y, true)), WHERE(x != y)},
    {"fma(x, y, x)", rounded, OF(std::fma(x, y, x))},
    {"ldexp(x, n)", rounded, OF(std::ldexp(x, n))},
    {"ilogb(x)", 0, OF(std::ilogb(x)), WHERE(std::isfinite(x) && x != 0)},
    {"frexp(x, &count)", 0, OF(std::frexp(x, &n))},
    {"frexp(x, &count), count", 0, OF(std::isfinite(x) && x != 0 ? std::ilogb(x) + 1 : 0)},
    {"modf(x, &part)", 0, OF(std::modf(x, &y))},
    {"modf(x, &part), part", 0, OF(std::trunc(x))},
    {"fract(x, &part)", 1, OF(x == 0 || std::isinf(x) ? std::copysign(0.0L, x) : x - std::floor(x))},
    {"fract(x, &part) >= 1", 0, OF(0)},
    {"remquo(x, y, &count), count % 8", 0, OF(quotient_bits(x, y))},
    {"nextafter(x, y) - x > 0", 0, OF(y > x)},
    {"clamp(x, (T)-1, (T)2)", 0, OF(std::fmin(std::fmax(x, -1), 2))},
    {"min(x, y)", 0, OF(y < x ? y : x), WHERE(std::isfinite(x - y) && x != y)},
    {"max(x, y)", 0, OF(x < y ? y : x), WHERE(std::isfinite(x - y) && x != y)},
    {"step(x, y)", 0, OF(y < x ? 0 : 1), WHERE(!std::isunordered(x, y))},
    {"sign(x) + 2", 0, OF(2 + (x > 0) - (x < 0))},
};

// The specification gives the native_ functions no limits. Those here are what programs expect of them.
const std::vector<Function> reduced_accuracy{
    {"half_sin(x)", 8192, OF(std::sin(x)), WHERE(std::abs(x) <= 65536)},
    {"half_exp(x)", 8192, OF(std::exp(x))},
    {"half_log(x)", 8192, OF(std::log(x))},
    {"half_powr(x, y)", 8192, OF(pow_r(x, y))},
    {"half_rsqrt(x)", 8192, OF(1 / std::sqrt(x))},
    {"half_divide(x, y)", 8192, OF(x / y)},
    {"native_sin(x) + 3", 16, OF(std::sin(x) + 3), WHERE(std::abs(x) < 7)},
    {"native_cos(x) + 3", 16, OF(std::cos(x) + 3), WHERE(std::abs(x) < 7)},
    {"native_exp(x)", 64, OF(std::exp(x)), WHERE(std::abs(x) < 20)},
    {"native_log(x)", 64, OF(std::log(x)), WHERE(x >= 2)},
    {"native_powr(x, y)", 256, OF(std::pow(x, y)), WHERE(x > 0.1L && x < 10 && std::abs(y) < 10)},
    {"native_rsqrt(x)", 8192, OF(1 / std::sqrt(x)), WHERE(x > 1e-30L || x == 0)},
    {"native_recip(x)", 8192, OF(1 / x), WHERE(std::abs(std::logb(x)) < 60 || x == 0)},
    {"native_divide(x, y)", 8192, OF(x / y), WHERE(std::abs(std::logb(x)) < 60 && std::abs(std::logb(y)) < 60)},
};

// The kernels k0, k1 and so on, for the type T.
std::string kernels_for(const std::vector<Function>& functions) {
  std::string source;
  for (size_t i = 0; i < functions.size(); ++i) {
    source += fmt::format(R"(
          kernel void k{}(global const T* xs, global const T* ys, global const int* ns, global T* out) {{
            const size_t i = get_global_id(0);
            T x = xs[i], y = ys[i], part;
            int n = ns[i], count;
            out[i] = ({});
          }})",
                          i, functions[i].call);
  }
  return source;
}

// The limits of halves follow from those of floats.
double limit_for_halves(const Function& function) {
  const std::string_view call = function.call;
  if (call.starts_with("sqrt")) return rounded;
  if (call.starts_with("rsqrt")) return 1;
  return function.ulps >= 16 ? 4 : std::min(function.ulps, 2.0);
}

class Maths : public Fixture {
 protected:
  static constexpr size_t samples = 1536;

  template <class T>
  void expect_within_limits(const std::vector<Function>& functions) const {
    const Program program = build(fmt::format("#define T {}\n", type_name<T>()) + kernels_for(functions));
    const Pairs<T> in = sample_pairs<T>(samples);
    const std::vector<int> ns = sample_exponents();
    const Memory x = buffer(in.x), y = buffer(in.y), n = buffer(ns), out = zeros<T>(samples);
    for (size_t f = 0; f < functions.size(); ++f) {
      run(kernel_of(program, fmt::format("k{}", f)), {samples}, x, y, n, out);
      expect_results(functions[f], in, ns, read<T>(out));
    }
  }

  void expect_within_limits_in_both_precisions(const std::vector<Function>& functions) const {
    expect_within_limits<float>(functions);
    if (supports("cl_khr_fp64")) expect_within_limits<double>(functions);
  }

  void expect_every_half_within_limits(const std::vector<Function>& functions) const {
    SKIP_WITHOUT("cl_khr_fp16");
    const Program program =
        build("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#define T half\n" + kernels_for(functions));
    const Pairs<uint16_t> in = half_pairs();
    const size_t count = in.x.size();
    const auto ns = tabulate<int>(count, [&](size_t i) { return i % 8 ? in.y[i] % 11 - 5 : in.y[i] % 101 - 50; });
    const Memory x = buffer(in.x), y = buffer(in.y), n = buffer(ns), out = zeros<uint16_t>(count);
    for (size_t f = 0; f < functions.size(); ++f) {
      run(kernel_of(program, fmt::format("k{}", f)), {count}, x, y, n, out);
      expect_half_results(functions[f], in, ns, read<uint16_t>(out));
    }
  }

 private:
  static void expect_half_results(const Function& function, const Pairs<uint16_t>& in, const std::vector<int>& ns,
                                  const std::vector<uint16_t>& results) {
    const double limit = limit_for_halves(function);
    for (size_t i = 0; i < results.size(); ++i) {
      const Exact x = value_of_half(in.x[i]), y = value_of_half(in.y[i]), expected = function.reference(x, y, ns[i]);
      if (!function.is_defined(x, y)) continue;
      ASSERT_LE(half_ulp_error(results[i], expected), limit)
          << fmt::format("half {} with x = {}, y = {}, n = {} gives {}, not {}", function.call, x, y, ns[i],
                         value_of_half(results[i]), expected);
    }
  }

  // Small ones beside the edge values.
  static std::vector<int> sample_exponents() {
    const std::vector<int> wide = sample_values<int>(samples);
    return tabulate<int>(
        samples, [&](size_t i) { return i < samples / 2 ? static_cast<int>(i % 9) - 4 : wide[samples - 1 - i]; });
  }

  template <class T>
  static void expect_results(const Function& function, const Pairs<T>& in, const std::vector<int>& ns,
                             const std::vector<T>& results) {
    const bool has_denormals =
        sizeof(T) == 8 || (device_info<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM);
    const auto may_flush = [&](Exact value) {
      return !has_denormals && value != 0 && std::abs(value) < std::numeric_limits<T>::min();
    };
    size_t checked = 0;
    for (size_t i = 0; i < samples; ++i) {
      const Exact x = in.x[i], y = in.y[i], expected = function.reference(x, y, ns[i]);
      if (!function.is_defined(x, y) || may_flush(x) || may_flush(y) || may_flush(expected)) continue;
      ++checked;
      ASSERT_LE(ulp_error(results[i], expected), function.ulps)
          << fmt::format("{} {} with x = {}, y = {}, n = {} gives {}, not {}", type_name<T>(), function.call, in.x[i],
                         in.y[i], ns[i], results[i], expected);
    }
    EXPECT_GT(checked, samples / 16) << function.call;
  }
};

TEST_F(Maths, ExponentialsAndLogarithmsAreWithinTheirLimits) { expect_within_limits_in_both_precisions(exponentials); }
TEST_F(Maths, PowersAndRootsAreWithinTheirLimits) { expect_within_limits_in_both_precisions(powers); }
TEST_F(Maths, TrigonometricFunctionsAreWithinTheirLimits) { expect_within_limits_in_both_precisions(trigonometry); }
TEST_F(Maths, ErrorAndGammaFunctionsAreWithinTheirLimits) { expect_within_limits_in_both_precisions(special); }
TEST_F(Maths, ExactFunctionsAreExact) { expect_within_limits_in_both_precisions(exact); }
TEST_F(Maths, HalfAndNativeFunctionsAreCloseEnough) { expect_within_limits<float>(reduced_accuracy); }

TEST_F(Maths, EveryHalfsExponentialsAndLogarithmsAreWithinTheirLimits) {
  expect_every_half_within_limits(exponentials);
}
TEST_F(Maths, EveryHalfsPowersAndRootsAreWithinTheirLimits) { expect_every_half_within_limits(powers); }
TEST_F(Maths, EveryHalfsTrigonometricFunctionsAreWithinTheirLimits) { expect_every_half_within_limits(trigonometry); }
TEST_F(Maths, EveryHalfsErrorAndGammaFunctionsAreWithinTheirLimits) { expect_every_half_within_limits(special); }
TEST_F(Maths, EveryHalfsExactFunctionsAreExact) { expect_every_half_within_limits(exact); }

TEST_F(Maths, PowIsAccurateWhereItsExponentIsLargest) {
  SKIP_WITHOUT("cl_khr_fp64");
  const auto x = tabulate<double>(samples, [](size_t i) { return 0.6 + static_cast<double>(i) / 1700.5; });
  const auto y = tabulate<double>(samples, [&](size_t i) { return (i % 2 ? 705 : -705) / std::log(x[i]); });
  const Memory out = zeros<double>(samples);
  run(kernel(R"(kernel void k(global double* x, global double* y, global double* out) {
                  const size_t i = get_global_id(0);
                  out[i] = pow(x[i], y[i]);
                })"),
      {samples}, buffer(x), buffer(y), out);
  const std::vector<double> results = read<double>(out);
  for (size_t i = 0; i < samples; ++i) ASSERT_LE(ulp_error(results[i], std::pow(Exact{x[i]}, Exact{y[i]})), 16) << x[i];
}

TEST_F(Maths, VectorOverloadsWorkOnEachComponentAndStoreToAnySpace) {
  const std::vector<float> x{0.25F, -1.5F, 3, 20.75F};
  const Memory out = zeros<float>(20);
  run(kernel(R"(kernel void k(global const float4* x, global float4* out) {
                  local int4 exponents;
                  out[0] = sincos(*x, &out[1]);
                  out[2] = frexp(*x, &exponents);
                  out[3] = convert_float4(exponents);
                  out[4] = (float4)(pown(x->xyz, (int3)(1, 2, 3)), ldexp(x->zw, 2).y);
                })"),
      Range({1}, {1}), buffer(x), out);
  const std::vector<float> results = read<float>(out);
  const std::vector<Exact> last{0.25, 2.25, 27, 83};
  for (size_t i = 0; i < 4; ++i) {
    int exponent = 0;
    EXPECT_LE(ulp_error(results[i], std::sin(Exact{x[i]})), 4);
    EXPECT_LE(ulp_error(results[4 + i], std::cos(Exact{x[i]})), 4);
    EXPECT_EQ(results[8 + i], std::frexp(x[i], &exponent));
    EXPECT_EQ(results[12 + i], static_cast<float>(exponent));
    EXPECT_LE(ulp_error(results[16 + i], last[i]), 16);
  }
}

TEST_F(Maths, AProgramsOwnOverloadDoesNotChangeOtherBuiltins) {
  const Memory values = buffer<float>({2, 0});
  run(kernel(R"(void other(global float* v) { v[1] = native_powr(v[0], 3.0f); }
                __attribute__((overloadable)) float exp2(float x) { return -x; }
                kernel void k(global float* v) { other(v); v[0] = exp2(v[0]); })"),
      {1}, values);
  EXPECT_THAT(read<float>(values), testing::ElementsAre(-2, testing::FloatNear(8, 0.01F)));
}

}  // namespace
}  // namespace heddle::conformance
