// cl_ext_float_atomics, under contention. The operands are such that no order of the sums rounds.
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "conformance/builtins/numbers.h"
#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

class FloatAtomics : public Fixture {
 public:
  void SetUp() override { SKIP_WITHOUT("cl_ext_float_atomics"); }

 protected:
  // Work-item i brings (i - 20) units. Gives the sum, the negated sum, the least and the greatest, in units.
  template <class T>
  void expect_updates(T unit, const std::string& call) const {
    const Kernel k = kernel(fmt::format(R"(
        #define CALL(name, object) {1}
        #define UPDATE(v) CALL(add, v), CALL(sub, v + 1), CALL(min, v + 2), CALL(max, v + 3)
        kernel void k(global atomic_{0}* all, global {0}* of_groups, {0} unit) {{
          local atomic_{0} own[4];
          const size_t item = get_local_id(0);
          const {0} x = ((int)get_global_id(0) - 20) * unit;
          if (item < 4) atomic_init(own + item, 0);
          barrier(CLK_LOCAL_MEM_FENCE);
          UPDATE(all), UPDATE(own);
          barrier(CLK_LOCAL_MEM_FENCE);
          if (item < 4 && get_group_id(0) == 0) of_groups[item] = atomic_load(own + item);
        }})",
                                        type_name<T>(), call),
                            "-cl-std=CL3.0");
    const Memory all = zeros<T>(4), of_group = zeros<T>(4);
    run(k, Range({1024}, {64}), all, of_group, unit);
    EXPECT_THAT(read<T>(all), testing::ElementsAre(503296 * unit, -503296 * unit, -20 * unit, 1003 * unit)) << call;
    EXPECT_THAT(read<T>(of_group), testing::ElementsAre(736 * unit, -736 * unit, -20 * unit, 43 * unit)) << call;
  }
};

TEST_F(FloatAtomics, SumsAndExtremesLoseNoUpdate) {
  for (const char* call : {"atomic_fetch_##name(object, x)",
                           "atomic_fetch_##name##_explicit(object, x, memory_order_relaxed, memory_scope_device)"}) {
    expect_updates(0.5F, call);
    expect_updates(0x1p200, call);
  }
}

TEST_F(FloatAtomics, DenormalsAreKept) {
  if (!(device_info<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM)) GTEST_SKIP();
  expect_updates(0x1p-149F, "atomic_fetch_##name##_explicit(object, x, memory_order_relaxed)");
}

TEST_F(FloatAtomics, AnUpdateGivesTheValueBeforeItAndANanLosesToANumber) {
  const Memory values = buffer<float>({1.5F, 0, 0, 0});
  run(kernel(R"(kernel void k(global float* v) {
                  atomic_float* object = (global atomic_float*)v;
                  v[1] = atomic_fetch_add(object, 2.0f);
                  v[2] = atomic_fetch_min(object, NAN);
                  v[3] = atomic_fetch_max(object, 7.0f);
                })",
             "-cl-std=CL2.0"),
      {1}, values);
  EXPECT_THAT(read<float>(values), testing::ElementsAre(7, 1.5F, 3.5F, 3.5F));
}

// In units of the least denormal, which is what their bits count. The last half ends the buffer in mid-word.
TEST_F(FloatAtomics, HalvesLoseNoUpdateAndLeaveTheirNeighboursAlone) {
  for (const char* space : {"global", "local"})
    for (const char* operation : {"load_store", "add", "min_max"})
      SKIP_WITHOUT(fmt::format("__opencl_c_ext_fp16_{}_atomic_{}", space, operation));
  const Memory all = zeros<uint16_t>(5), of_group = zeros<uint16_t>(5), taken = zeros<uint16_t>(512);
  run(kernel(R"(#pragma OPENCL EXTENSION cl_khr_fp16 : enable
                #define UPDATE(v) atomic_fetch_add(v, 0x3p-24h), atomic_fetch_sub(v + 1, 0x1p-24h), \
                    atomic_fetch_min_explicit(v + 2, x, memory_order_relaxed), atomic_fetch_max(v + 3, x)
                kernel void k(global atomic_half* all, global half* of_group, global half* taken) {
                  local atomic_half own[5];
                  const size_t item = get_local_id(0), i = get_global_id(0);
                  const half x = i == 7 ? NAN : ((int)i - 20) * 0x1p-24h;
                  if (item < 5) atomic_store(own + item, 0);
                  barrier(CLK_LOCAL_MEM_FENCE);
                  UPDATE(all), UPDATE(own);
                  taken[i] = atomic_exchange(all + 4, as_half((ushort)(i + 1)));
                  barrier(CLK_LOCAL_MEM_FENCE);
                  if (i < 5) of_group[i] = atomic_load(own + i);
                })",
             "-cl-std=CL3.0"),
      Range({512}, {64}), all, of_group, taken);
  EXPECT_THAT(read<uint16_t>(all), testing::ElementsAre(3 * 512, 0x8000 + 512, 0x8000 + 20, 491, testing::_));
  EXPECT_THAT(read<uint16_t>(of_group), testing::ElementsAre(3 * 64, 0x8000 + 64, 0x8000 + 20, 43, 0));
  std::vector<uint16_t> seen = read<uint16_t>(taken);
  seen.push_back(read<uint16_t>(all).back());
  std::ranges::sort(seen);
  EXPECT_EQ(seen, tabulate<uint16_t>(513, std::identity()));
}

TEST_F(FloatAtomics, TheQueriesAgreeWithTheFeatures) {
  for (const auto& [type, query] : {std::pair{"fp32", 0x4231U}, {"fp64", 0x4232U}, {"fp16", 0x4233U}})
    for (const auto& [feature, bit] : {std::pair{"global_atomic_add", 1U},
                                       {"global_atomic_min_max", 2U},
                                       {"local_atomic_add", 17U},
                                       {"local_atomic_min_max", 18U}})
      EXPECT_EQ(device_info<cl_bitfield>(query) >> bit & 1,
                supports(fmt::format("__opencl_c_ext_{}_{}", type, feature)));
}

}  // namespace
}  // namespace heddle::conformance
