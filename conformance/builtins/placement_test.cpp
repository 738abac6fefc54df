// Heddle's promise that arithmetic gives the same bits wherever a kernel is placed: on each worker, it is compared with
// the host's IEEE 754 arithmetic. These tests skip on other platforms.
#include <fmt/format.h>

#include "conformance/builtins/numbers.h"
#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

class SameBits : public Fixture {
 public:
  void SetUp() override { SKIP_WITHOUT("cl_heddle_worker_query"); }

 protected:
  static constexpr size_t samples = 2048;

  // `statements` set `r` from `x` and `y`, all of type T.
  template <class T>
  void expect_as_on_host(const std::string& statements, T (*reference)(T, T)) const {
    const Pairs<T> in = sample_pairs<T>(samples);
    const Memory out = zeros<T>(samples);
    run(kernel(fmt::format(R"(typedef {} T;
                              kernel void k(global const T* xs, global const T* ys, global T* out) {{
                                T x = xs[get_global_id(0)], y = ys[get_global_id(0)], r;
                                {};
                                out[get_global_id(0)] = r;
                              }})",
                           type_name<T>(), statements)),
        {samples}, buffer(in.x), buffer(in.y), out);
    const std::vector<T> results = read<T>(out);
    for (size_t i = 0; i < samples; ++i)
      ASSERT_EQ(ulp_error(results[i], Exact{reference(in.x[i], in.y[i])}), 0) << fmt::format(
          "{} with {} x = {}, y = {} gives {}", statements, type_name<T>(), in.x[i], in.y[i], results[i]);
  }

  template <class Reference>
  void expect_in_both_precisions(const std::string& statements, Reference reference) const {
    expect_as_on_host<float>(statements, reference);
    expect_as_on_host<double>(statements, reference);
  }
};

// Keeps the host's compiler from fusing a product with what follows.
template <class T>
T rounded_alone(T value) {
  const volatile T kept = value;
  return kept;
}

TEST_F(SameBits, DivisionAndSquareRootsAreCorrectlyRounded) {
  expect_in_both_precisions("r = x / y", [](auto x, auto y) { return x / y; });
  expect_in_both_precisions("r = 1 / x", [](auto x, auto) { return 1 / x; });
  expect_in_both_precisions("r = x / 3", [](auto x, auto) { return x / 3; });
  expect_in_both_precisions("r = sqrt(x)", [](auto x, auto) { return std::sqrt(x); });
  expect_in_both_precisions("r = 1 / sqrt(x)", [](auto x, auto) { return 1 / std::sqrt(x); });
  expect_in_both_precisions("r = y / sqrt(x)", [](auto x, auto y) { return y / std::sqrt(x); });
  expect_as_on_host<float>("r = (sqrt((float4)(y, y, x, y)) / y).z", [](float x, float y) { return std::sqrt(x) / y; });
}

TEST_F(SameBits, AProductIsFusedWithinAnExpressionAndNowhereElse) {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("fma")) GTEST_SKIP() << "the CPU cannot fuse";
#endif
  expect_in_both_precisions("r = x * y + x", [](auto x, auto y) { return std::fma(x, y, x); });
  expect_in_both_precisions("r = x * x - y * y", [](auto x, auto y) { return std::fma(x, x, -(y * y)); });
  expect_in_both_precisions("r = x * y; r += x", [](auto x, auto y) { return rounded_alone(x * y) + x; });
  SKIP_BY_WAY_OF_SPIRV("Clang rounds a product of constants by itself");
  // Factors that only an optimisation finds to be constant.
  expect_in_both_precisions("T c = 0.1f; c /= 3; r = c * c + x", [](auto x, auto) {
    const auto c = decltype(x){0.1F} / 3;
    return std::fma(c, c, x);
  });
}

TEST_F(SameBits, ConversionsRoundAndSaturateAlike) {
  expect_in_both_precisions("r = (int)(x / y)", [](auto x, auto y) {
    const double quotient = std::isnan(x / y) ? 0 : static_cast<double>(x / y);
    return static_cast<decltype(x)>(static_cast<int>(std::clamp(quotient, -0x1p31, 0x1p31 - 1)));
  });
  expect_in_both_precisions("r = (ulong)x", [](auto x, auto) {
    return static_cast<decltype(x)>(x > 0 ? static_cast<uint64_t>(std::min(Exact{x}, 0x1p64L - 1)) : 0);
  });
  expect_as_on_host<double>("r = (float)x", [](double x, double) { return double{static_cast<float>(x)}; });
}

}  // namespace
}  // namespace heddle::conformance
