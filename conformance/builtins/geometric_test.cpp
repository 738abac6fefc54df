// The geometric functions, at magnitudes whose squares overflow and underflow too.
#include <fmt/format.h>

#include "conformance/builtins/numbers.h"
#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using testing::ElementsAre;

class Geometry : public Fixture {
 protected:
  // Gives normalize(p) and length(p) for each vector of three.
  template <class T>
  std::vector<T> directions_and_lengths(const std::vector<T>& components) const {
    const size_t count = components.size() / 3;
    const Memory out = zeros<T>(4 * count);
    run(kernel(fmt::format(R"(kernel void k(global const {0}* in, global {0}4* out) {{
                                const {0}3 p = vload3(get_global_id(0), in);
                                out[get_global_id(0)] = ({0}4)(normalize(p), length(p));
                              }})",
                           type_name<T>())),
        {count}, buffer(components), out);
    return read<T>(out);
  }

  template <class T>
  void expect_accurate_at_every_scale() const {
    using Limits = std::numeric_limits<T>;
    std::vector<T> in;
    for (int exponent = Limits::min_exponent; exponent < Limits::max_exponent - 3; ++exponent) {
      for (const double component : {1.1, -2.3, 3.7}) in.push_back(static_cast<T>(std::ldexp(component, exponent)));
    }
    const std::vector<T> results = directions_and_lengths(in);
    for (size_t i = 0; i < in.size() / 3; ++i) {
      const T* p = &in[3 * i];
      const Exact length = std::hypot(Exact{p[0]}, Exact{p[1]}, Exact{p[2]});
      ASSERT_LE(ulp_error(results[4 * i + 3], length), 4.25) << p[0];
      for (size_t c = 0; c < 3; ++c) ASSERT_LE(ulp_error(results[4 * i + c], p[c] / length), 5) << p[0];
    }
  }
};

TEST_F(Geometry, LengthAndNormalizeNeitherOverflowNorUnderflow) {
  expect_accurate_at_every_scale<float>();
  if (supports("cl_khr_fp64")) expect_accurate_at_every_scale<double>();
}

TEST_F(Geometry, NormalizeHandlesZerosInfinitiesAndNans) {
  const auto nan = testing::IsNan();
  EXPECT_THAT(directions_and_lengths<float>({0, 0, 0, 5, -INFINITY, 1e38F, 1, NAN, INFINITY}),
              ElementsAre(0, 0, 0, 0, 0, testing::FloatEq(-1), 0, INFINITY, nan, nan, nan, testing::_));
}

TEST_F(Geometry, ProductsDistancesAndBlendsOfSmallNumbers) {
  const Memory values = buffer<float>({1, 2, 3, 4, 3, 4, 7, 5, 0, 0, 0, 0});
  run(kernel(R"(kernel void k(global float4* v) {
                  const float4 p = v[0], q = v[1];
                  v[0] = cross(p, q);
                  v[1] = (float4)(dot(p, q), distance(p, q), fast_length(q.xy), fast_normalize(q.xy).x);
                  v[2] = (float4)(mix(p.xy, q.xy, 0.25f), smoothstep(1.0f, 5.0f, q.x), fast_normalize(p - p).x);
                })"),
      {1}, values);
  const std::vector<float> expected{2, 2, -2, 0, 52, 5, 5, 0.6F, 1.5F, 2.5F, 0.5F, 0};
  EXPECT_THAT(read<float>(values), testing::Pointwise(testing::FloatNear(0.005F), expected));
}

}  // namespace
}  // namespace heddle::conformance
