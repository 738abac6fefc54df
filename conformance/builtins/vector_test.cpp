// Relational functions, shuffles, and vector loads and stores.
#include <cmath>

#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using testing::ElementsAre;
using VectorFunctions = Fixture;

TEST_F(VectorFunctions, TestsGiveOneForScalarsAndMinusOneForComponents) {
  const Memory out = zeros<int>(20);
  run(kernel(R"(kernel void k(global const float4* in, global int4* out) {
                  const float4 x = *in;
                  out[0] = (int4)(isnan(x.x), isinf(x.y), signbit(x.z), isnormal(x.w));
                  out[1] = isfinite(x);
                  out[2] = isnormal(x);
                  out[3] = islessgreater(x, (float4)0);
                  out[4] = isunordered(x, x.yxwz);
                })"),
      {1}, buffer<float>({NAN, INFINITY, -0.0F, 2}), out);
  EXPECT_THAT(read<int>(out), ElementsAre(1, 1, 1, 1, 0, 0, -1, -1, 0, 0, 0, -1, 0, -1, 0, -1, -1, -1, 0, 0));
}

TEST_F(VectorFunctions, AnyAllAndSelectLookAtTheTopBit) {
  const Memory values = buffer<int>({-1, -8, 1, -5, 0, 0, 0, 0});
  run(kernel(R"(kernel void k(global int4* v) {
                  const int4 x = v[0];
                  v[0] = (int4)(any(x.zz), any(x.zzw), all(x.xyw), all(convert_char4(x)));
                  v[1] = select((int4)10, (int4)20, x);
                })"),
      {1}, values);
  EXPECT_THAT(read<int>(values), ElementsAre(0, 1, 1, 0, 20, 20, 10, 20));
}

TEST_F(VectorFunctions, ShufflesUseOnlyTheLowBitsOfEachWorkItemsMask) {
  constexpr size_t count = 256;
  const auto masks = tabulate<cl_uint>(count, [](size_t i) { return i * 2654435761U >> 7; });
  const Memory one = zeros<int>(count), two = zeros<int>(count);
  run(kernel(R"(kernel void k(global const uint4* masks, global int4* one, global int4* two) {
                  const size_t i = get_global_id(0);
                  const int8 x = (int8)(0, 1, 2, 3, 4, 5, 6, 7);
                  one[i] = shuffle(x.lo.hi, masks[i]);
                  two[i] = shuffle2(x, x + 8, masks[i]);
                })"),
      {count / 4}, buffer(masks), one, two);
  EXPECT_EQ(read<int>(one), tabulate<int>(count, [&](size_t i) { return 2 + masks[i] % 2; }));
  EXPECT_EQ(read<int>(two), tabulate<int>(count, [&](size_t i) { return masks[i] % 16; }));
}

TEST_F(VectorFunctions, LoadsAndStoresNeedOnlyAComponentsAlignmentInEverySpace) {
  constexpr size_t items = 32, count = 3 * items + 2;
  const Memory out = zeros<cl_short>(count);
  run(kernel(R"(kernel void k(constant short* in, global short* out) {
                  const size_t i = get_global_id(0);
                  local short shared[3 * 32 + 1];
                  short own[4];
                  vstore3(vload3(i, in + 1), 0, own + 1);
                  vstore3(vload3(0, own + 1), i, shared + 1);
                  vstore3(vload3(i, shared + 1), i, out + 1);
                })"),
      Range({items}, {items}), buffer(tabulate<cl_short>(count, [](size_t i) { return i + 1; })), out);
  EXPECT_EQ(read<cl_short>(out),
            tabulate<cl_short>(count, [](size_t i) { return i == 0 || i == count - 1 ? 0 : i + 1; }));
}

}  // namespace
}  // namespace heddle::conformance
