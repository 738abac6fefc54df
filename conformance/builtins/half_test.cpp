// cl_khr_fp16: arithmetic, tests, and moving halves about. Its maths functions and conversions are tested with the
// rest.
#include <CL/cl_ext.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "conformance/builtins/formats.h"
#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using testing::ElementsAre;

class Halves : public Fixture {
 public:
  void SetUp() override { SKIP_WITHOUT("cl_khr_fp16"); }

 protected:
  using Bits = std::vector<uint16_t>;

  Kernel half_kernel(const std::string& source, const std::string& options = "") const {
    return kernel("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" + source, options);
  }

  static Bits halves(const std::vector<Exact>& values) {
    return tabulate<uint16_t>(values.size(), [&](size_t i) { return half_of(values[i]); });
  }

  // Of an expression of the halves x and y.
  template <class Out = uint16_t>
  std::vector<Out> results(const Pairs<uint16_t>& in, const std::string& expression, const std::string& type = "half",
                           const std::string& options = "") const {
    const Memory out = zeros<Out>(in.x.size());
    run(half_kernel(fmt::format(R"(kernel void k(global const half* xs, global const half* ys, global {}* out) {{
                                     const half x = xs[get_global_id(0)], y = ys[get_global_id(0)];
                                     out[get_global_id(0)] = {};
                                   }})",
                                type, expression),
                    options),
        {in.x.size()}, buffer(in.x), buffer(in.y), out);
    return read<Out>(out);
  }

  // The reference is exact, or has bits enough to round as the true value does.
  void expect_rounded(const std::string& expression, Exact (*reference)(Exact, Exact),
                      const Pairs<uint16_t>& in = half_pairs()) const {
    const Bits got = results(in, expression);
    for (size_t i = 0; i < got.size(); ++i) {
      const Exact x = value_of_half(in.x[i]), y = value_of_half(in.y[i]);
      ASSERT_EQ(half_ulp_error(got[i], nearest_half(reference(x, y))), 0)
          << fmt::format("{} with x = {}, y = {} gives {}", expression, x, y, value_of_half(got[i]));
    }
  }
};

TEST_F(Halves, TheDeviceRoundsToNearestAndHasInfinities) {
  constexpr cl_device_fp_config wanted = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
  EXPECT_EQ(device_info<cl_device_fp_config>(CL_DEVICE_HALF_FP_CONFIG) & wanted, wanted);
  EXPECT_GT(device_info<cl_uint>(CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF), 0U);
}

TEST_F(Halves, EachOperationIsCorrectlyRounded) {
  expect_rounded("x + y", [](Exact x, Exact y) { return x + y; });
  expect_rounded("x * y", [](Exact x, Exact y) { return x * y; });
  expect_rounded("x / y", [](Exact x, Exact y) { return x / y; });
  expect_rounded("1 / sqrt(x)", [](Exact x, Exact) { return 1 / nearest_half(std::sqrt(x)); });
  expect_rounded("(x - y) + y", [](Exact x, Exact y) { return nearest_half(x - y) + y; });
  expect_rounded("((half4)(y, x, y, y) * -y).y", [](Exact x, Exact y) { return x * -y; });
}

// Many of the products lie between two halves, and a float would lose the term that decides.
TEST_F(Halves, AFusedSumRoundsOnce) {
  Pairs<uint16_t> in = half_pairs();
  for (size_t i = 0; i < 65536; ++i) in.y[i] &= 0x8003;
  const auto fused = [](Exact x, Exact y) { return x * 1.5L + y; };
  expect_rounded("fma(x, 1.5h, y)", fused, in);
  expect_rounded("fma((half2)(y, x), (half2)1.5h, (half2)(x, y)).y", fused, in);
  if (supports("cl_heddle_worker_query")) expect_rounded("x * 1.5h + y", fused, in);
}

TEST_F(Halves, NoOptionFlushesTheirDenormals) {
  if (!(device_info<cl_device_fp_config>(CL_DEVICE_HALF_FP_CONFIG) & CL_FP_DENORM)) GTEST_SKIP();
  for (const char* options : {"-cl-denorms-are-zero", "-cl-fast-relaxed-math"})
    EXPECT_THAT(results({{1, 0x400}, {2, 0x8001}}, "x + y", "half", options), ElementsAre(3, 0x3ff)) << options;
}

TEST_F(Halves, CastsKeepEveryValue) {
  expect_rounded("(half)(int)clamp(x, -9.5h, HALF_MAX)",
                 [](Exact x, Exact) { return std::trunc(std::fmin(std::fmax(x, -9.5L), 65504)) + 0; });
  const Pairs<uint16_t> in = half_pairs();
  const auto floats = results<float>(in, "x", "float");
  for (size_t i = 0; i < floats.size(); ++i) ASSERT_EQ(ulp_error(floats[i], value_of_half(in.x[i])), 0) << i;
}

TEST_F(Halves, NextafterGivesTheNeighbour) {
  expect_rounded("nextafter(x, y)", [](Exact x, Exact y) -> Exact {
    if (x == y || std::isunordered(x, y)) return x == y ? y : NAN;
    if (std::isinf(x)) return std::copysign(65504, x);
    return rounded_to(half_format, x + (x < y ? 0x1p-25L : -0x1p-25L), roundings[x < y ? 2 : 3]);
  });
  expect_rounded("nan(as_ushort(x))", [](Exact, Exact) -> Exact { return NAN; });
}

TEST_F(Halves, TestsGiveOneForScalarsAndMinusOneForComponents) {
  const Pairs<uint16_t> in = half_pairs();
  const std::string tests = R"(isequal(X, Y), isnotequal(X, Y), isgreater(X, Y), isgreaterequal(X, Y), isless(X, Y),
      islessequal(X, Y), islessgreater(X, Y), isordered(X, Y), isunordered(X, Y), isnan(X), isinf(X), isfinite(X),
      isnormal(X), signbit(X), 0, 0)";
  using Truths = std::array<int16_t, 16>;
  const auto scalars = results<Truths>(in, "convert_short16((int16)(" + tests + "))", "short16", "-DX=x -DY=y");
  const auto components = results<Truths>(
      in, "(short16)(LAST(" + tests + "))", "short16",
      "-DX=(half3)x -DY=(half3)y "
      "-DLAST(a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p)=a.z,b.z,c.z,d.z,e.z,f.z,g.z,h.z,i.z,j.z,k.z,l.z,m.z,n.z,o,p");
  for (size_t i = 0; i < in.x.size(); ++i) {
    const Exact x = value_of_half(in.x[i]), y = value_of_half(in.y[i]);
    Truths expected{x == y,
                    x != y,
                    (x > y),
                    x >= y,
                    (x < y),
                    x <= y,
                    std::islessgreater(x, y),
                    !std::isunordered(x, y),
                    std::isunordered(x, y),
                    std::isnan(x),
                    std::isinf(x),
                    std::isfinite(x),
                    std::isfinite(x) && std::abs(x) >= 0x1p-14L,
                    in.x[i] >= 0x8000};
    ASSERT_EQ(scalars[i], expected) << x << ' ' << y;
    std::ranges::transform(expected, expected.begin(), std::negate());
    ASSERT_EQ(components[i], expected) << x << ' ' << y;
  }
}

TEST_F(Halves, ChoicesKeepEveryBit) {
  const Pairs<uint16_t> in = half_pairs();
  const auto expect_bits = [&](const std::string& expression, int (*reference)(int x, int y)) {
    EXPECT_TRUE(results(in, expression) ==
                tabulate<uint16_t>(in.x.size(), [&](size_t i) { return reference(in.x[i], in.y[i]); }))
        << expression;
  };
  expect_bits("select(x, y, (short)(as_short(y) & 2))", [](int x, int y) { return y & 2 ? y : x; });
  expect_bits("select((half2)x, (half2)y, (ushort2)as_ushort(y)).y", [](int x, int y) { return y >> 15 ? y : x; });
  expect_bits("bitselect(x, -y, y)", [](int x, int y) { return (x & ~y) | ((y ^ 0x8000) & y); });
  expect_bits("copysign(fabs(x), y)", [](int x, int y) { return (x & 0x7fff) | (y & 0x8000); });
  expect_bits("shuffle2((half2)(0, x), (half2)(y, 0), (ushort4)as_ushort(y)).w", [](int x, int y) {
    return y % 4 == 1 ? x : y % 4 == 2 ? y : 0;
  });
}

TEST_F(Halves, AreArgumentsByValueInVectorsAndInStructs) {
  const Memory out = zeros<uint16_t>(8);
  run(half_kernel(R"(typedef struct { char tag; half value; } Tagged;
                     constant half table[] = {0.25h, M_PI_H};
                     kernel void k(half a, half3 b, Tagged c, global half8* out) {
                       *out = (half8)(a, b * a, c.value, table[c.tag], HALF_EPSILON, sizeof b);
                     })"),
      {1}, half_of(2), std::array<uint16_t, 4>{half_of(1), half_of(-3), half_of(0.5)},
      std::array<uint16_t, 2>{1, half_of(7)}, out);
  EXPECT_EQ(read<uint16_t>(out), halves({2, 2, -6, 1, 7, M_PIl, 0x1p-10, 8}));
}

// Squares of these overflow and underflow a half.
TEST_F(Halves, GeometricAndCommonFunctionsWorkOnVectors) {
  const Memory values = buffer(halves({3000, 4000, 0, 12000, 0x3p-20, 0x4p-20, 0, 0, 1, 2, 3, 4, 3, 4, 7, 5}));
  const Memory out = zeros<uint16_t>(24);
  run(half_kernel(R"(kernel void k(global const half4* v, global half4* out) {
                       const half4 p = v[2], q = v[3];
                       out[0] = (half4)(length(v[0]), length(v[1].xy), dot(p, q), distance(p, q));
                       out[1] = (half4)(normalize(v[0].xy), normalize(v[1].xy));
                       out[2] = cross(p, q);
                       out[3] = (half4)(mix(p.xy, q.xy, 0.25h), smoothstep(1.0h, 5.0h, q.xw));
                       out[4] = step(3.0h, p) + ldexp(clamp(q, 4.0h, 6.0h), 2);
                       half3 whole;
                       out[5] = (half4)(fract(q.xyz / 2, &whole), 0) + pown(whole.zzzz, (int4)(0, 1, 2, 3));
                     })"),
      {1}, values, out);
  const std::vector<Exact> expected{13000, 0x5p-20, 52,  5, 0.6, 0.8, 0.6, 0.8, 2,   2, -2,  0,
                                    1.5,   2.5,     0.5, 1, 16,  16,  25,  21,  1.5, 3, 9.5, 27};
  const Bits got = read<uint16_t>(out);
  for (size_t i = 0; i < got.size(); ++i) EXPECT_LE(half_ulp_error(got[i], expected[i]), 2) << i;
}

TEST_F(Halves, AreCopiedAndLoadedAsVectorsInEverySpace) {
  constexpr size_t items = 32, count = 3 * items + 1;
  const auto in = tabulate<uint16_t>(2 * count, [](size_t i) { return 0x7bf0 + i; });  // With NaNs that signal.
  const Memory out = zeros<uint16_t>(count);
  run(half_kernel(R"(kernel void k(global const half* in, global half* out) {
                       const size_t i = get_global_id(0);
                       local half shared[3 * 32 + 1];
                       half own[4];
                       event_t copied = async_work_group_strided_copy(shared, in, 3 * 32 + 1, 2, 0);
                       wait_group_events(1, &copied);
                       vstore3(vload3(i, shared + 1), 0, own + 1);
                       vstore3(vload3(0, own + 1), i, out + 1);
                     })"),
      Range({items}, {items}), buffer(in), out);
  EXPECT_EQ(read<uint16_t>(out), tabulate<uint16_t>(count, [&](size_t i) { return i == 0 ? 0 : in[2 * i]; }));
}

TEST_F(Halves, HaveWorkGroupCollectives) {
  SKIP_WITHOUT("__opencl_c_work_group_collective_functions");
  constexpr size_t items = 45;  // No sum has more bits than a half.
  const Memory out = zeros<uint16_t>(4 * items);
  run(half_kernel(R"(kernel void k(global half4* out) {
                       const half x = get_global_id(0) * 0.5h;
                       out[get_global_id(0)] = (half4)(work_group_reduce_max(-1 - x), work_group_scan_inclusive_add(x),
                                                       work_group_scan_exclusive_min(-x), work_group_broadcast(x, 33));
                     })",
                  "-cl-std=CL3.0"),
      Range({items}, {items}), out);
  std::vector<Exact> expected;
  for (size_t item = 0; item < items; ++item) {
    const Exact i = item;
    expected.insert(expected.end(), {-1, i * (i + 1) / 4, item == 0 ? INFINITY : -((i - 1) / 2), 16.5});
  }
  EXPECT_EQ(read<uint16_t>(out), halves(expected));
}

TEST_F(Halves, AreReadFromImagesAndWrittenToThem) {
  if (!device_info<cl_bool>(CL_DEVICE_IMAGE_SUPPORT)) GTEST_SKIP();
  const auto image = [&](cl_channel_type type, void* pixels) {
    const cl_image_format format{CL_RGBA, type};
    const cl_image_desc shape{.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 2, .image_height = 1};
    return Memory(clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixels, Checked()));
  };
  std::array<uint8_t, 8> bytes{0, 51, 255, 255, 255, 153, 255, 0};
  Bits pixels(8);
  const Memory from = image(CL_UNORM_INT8, bytes.data()), to = image(CL_HALF_FLOAT, pixels.data());
  run(half_kernel(R"(constant sampler_t linear = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
                     kernel void k(read_only image2d_t from, write_only image2d_t to) {
                       write_imageh(to, (int2)(0, 0), -read_imageh(from, (int2)(1, 0)));
                       write_imageh(to, (int2)(1, 0), read_imageh(from, linear, (float2)(1, 0.5f)));
                     })"),
      {1}, from, to);
  const std::array<size_t, 3> origin{}, region{2, 1, 1};
  check(clEnqueueReadImage(queue, to, CL_TRUE, origin.data(), region.data(), 0, 0, pixels.data(), 0, nullptr, nullptr));
  EXPECT_EQ(pixels, halves({-1, -0.6, -1, -0.0, 0.5, 0.4, 1, 0.5}));
}

}  // namespace
}  // namespace heddle::conformance
