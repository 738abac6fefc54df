// How an NDRange runs: ids, odd sizes, divergence, atomics and constants.
#include <numeric>

#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using Execution = Fixture;
using testing::Each;
using testing::ElementsAre;

TEST_F(Execution, LongStructuresAreCopiedAndClearedToTheirLastByte) {
  constexpr std::size_t stride = 144, used = 133;
  std::vector<cl_uchar> bytes(3 * stride);
  std::iota(bytes.begin(), bytes.end(), cl_uchar{1});
  const Memory data = buffer(bytes);
  run(kernel(R"(typedef struct { uchar bytes[133]; } Inner;
                typedef struct __attribute__((aligned(16))) { Inner inner; } Outer;
                kernel void k(global Outer* s) { s[1].inner = s[0].inner; s[2].inner = (Inner){0}; })"),
      {1}, data);
  std::copy_n(bytes.begin(), used, bytes.begin() + stride);
  std::fill_n(bytes.begin() + 2 * stride, used, cl_uchar{0});
  EXPECT_EQ(read<cl_uchar>(data), bytes);
}

TEST_F(Execution, ConstantsKeepThePaddingOfThreeElementVectors) {
  const Memory out = zeros<cl_int>(3);
  run(kernel(R"(typedef struct { char3 c; int3 v; } Entry;
                constant Entry entries[3] = {{(char3)(1, 2, 3), (int3)(4, 5, 6)}, {0}, {(char3)(7), (int3)(8, 9, 1)}};
                constant float3 points[3] = {(float3)(1, 2, 3), (float3)(4, 5, 6), (float3)(7, 8, 9)};
                kernel void k(global int* out) {
                  size_t i = get_global_id(0);
                  out[i] = entries[i].c.z * 100 + entries[i].v.y * 10 + (int)points[i].x;
                })"),
      {3}, out);
  EXPECT_THAT(read<cl_int>(out), ElementsAre(351, 4, 797));
}

TEST_F(Execution, IdsAndSizesFollowTheRangeAndItsOffset) {
  const Memory out = zeros<cl_int>(6 * 4 * 6 * 4);
  run(kernel(R"(kernel void k(global int4* out) {
        size_t x = get_global_id(0) - 100, y = get_global_id(1) - 20, z = get_global_id(2) - 3;
        int4 digits = 0;
        for (uint d = 0; d < 4; d++)
          digits = digits * 10 + (int4)(get_local_id(d), get_group_id(d), get_local_size(d), get_num_groups(d));
        out[x + get_global_size(0) * (y + get_global_size(1) * z)] = digits + (int4)(get_global_offset(2) - get_work_dim());
      })"),
      Range({6, 4, 6}, {3, 1, 2}, {100, 20, 3}), out);
  std::vector<cl_int> expected;
  for (cl_int i = 0; i < 6 * 4 * 6; ++i) {
    const cl_int x = i % 6, y = i / 6 % 4, z = i / 24;
    expected.insert(expected.end(), {x % 3 * 1000 + z % 2 * 10, x / 3 * 1000 + y * 100 + z / 2 * 10, 3121, 2431});
  }
  EXPECT_EQ(read<cl_int>(out), expected);
}

TEST_F(Execution, AnOffsetMayPassThirtyTwoBits) {
  const Memory out = zeros<cl_ulong>(40);
  constexpr size_t offset = (size_t{1} << 32) - 20;
  run(kernel("kernel void k(global ulong* v) { v[get_global_id(0) - get_global_offset(0)] = get_global_id(0); }"),
      Range({40}, {}, {offset}), out);
  EXPECT_EQ(read<cl_ulong>(out), tabulate<cl_ulong>(40, [](size_t i) { return offset + i; }));
}

TEST_F(Execution, WithNoLocalSizeAnyRangeRunsEachItemOnceInGroupsThatDivideIt) {
  const Program program = build(R"(
    size_t place() { return get_global_id(0) + get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2)); }
    kernel void plain(global int* v) { v[place()] += 1; }
    kernel void grouped(global int* v) {
      v[place()] += 1 + get_global_size(0) % get_local_size(0) + get_global_size(1) % get_local_size(1);
    })");
  for (const Range& range : {Range{1}, Range{17}, Range{1031}, Range{31, 37}, Range{3, 5, 67}, Range{1, 65537}}) {
    const size_t items = std::reduce(range.global.begin(), range.global.end(), size_t{1}, std::multiplies());
    const Memory counts = zeros<cl_int>(items + 64);
    run(kernel_of(program, "plain"), range, counts);
    run(kernel_of(program, "grouped"), range, counts);
    EXPECT_TRUE(read<cl_int>(counts) == tabulate<cl_int>(items + 64, [&](size_t i) { return i < items ? 2 : 0; }))
        << items;
  }
}

TEST_F(Execution, TheLastGroupMayBeSmallerInOpenClC3) {
  if (!device_info<cl_bool>(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT)) GTEST_SKIP();
  const Memory out = zeros<cl_int>(7 * 3);
  run(kernel(R"(kernel void k(global int* v) {
        local int items;
        items = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(&items);
        barrier(CLK_LOCAL_MEM_FENCE);
        v[get_global_linear_id()] = items * 100 + get_local_size(0) * 10 + get_enqueued_local_size(0);
      })",
             "-cl-std=CL3.0"),
      Range({7, 3}, {4, 2}), out);
  EXPECT_EQ(read<cl_int>(out), tabulate<cl_int>(7 * 3, [](size_t i) {
              const int width = i % 7 < 4 ? 4 : 3, height = i / 7 < 2 ? 2 : 1;
              return width * height * 100 + width * 10 + 4;
            }));
}

TEST_F(Execution, ARequiredLocalSizeIsUsedWhenNoneIsGiven) {
  const Memory out = zeros<cl_int>(12);
  run(kernel("kernel __attribute__((reqd_work_group_size(3, 1, 1)))"
             "void k(global int* v) { v[get_global_id(0)] = get_local_size(0); }"),
      {12}, out);
  EXPECT_THAT(read<cl_int>(out), Each(3));
}

TEST_F(Execution, AnEmptyRangeRunsNothingButStillWaits) {
  const Kernel k = kernel("kernel void k(global int* runs) { atomic_inc(runs); }");
  const Memory runs = zeros<cl_int>(1);
  const Event gate = user_event();
  set_arguments(k, runs);
  const Event event = launch(queue, k, {4, 0}, {gate});
  check(clEnqueueNDRangeKernel(queue, k, 1, nullptr, nullptr, nullptr, 0, nullptr, nullptr));
  EXPECT_GT(status_of(event), CL_COMPLETE);
  complete(gate);
  EXPECT_THAT(read<cl_int>(runs), ElementsAre(0));
}

TEST_F(Execution, WorkItemsTakeTheirOwnPathsThroughLoopsAndSwitches) {
#define COLLATZ                          \
  int steps = 0;                         \
  for (int n = start; n != 1; steps++) { \
    if (steps == 60) return -n;          \
    switch (n % 4) {                     \
      case 0: n /= 4, steps++; continue; \
      case 2: n /= 2; break;             \
      default: n = 3 * n + 1;            \
    }                                    \
  }                                      \
  return steps;
#define TEXT_OF(...) #__VA_ARGS__
#define EXPANDED_TEXT_OF(...) TEXT_OF(__VA_ARGS__)
  const auto on_host = [](int start) { COLLATZ };
  const Memory out = zeros<cl_int>(203);
  run(kernel("int f(int start) {" EXPANDED_TEXT_OF(
          COLLATZ) "}"
                   "kernel void k(global int* v) { v[get_global_id(0)] = f(get_global_id(0) + 1); }"),
      {203}, out);
  EXPECT_EQ(read<cl_int>(out), tabulate<cl_int>(203, [&](size_t i) { return on_host(static_cast<int>(i) + 1); }));
}

TEST_F(Execution, AnAccessThatAGuardExcludesIsNotMade) {
  const Memory values = buffer<cl_int>({1, 2, 3});
  run(kernel("kernel void k(global int* v, long far) { long i = get_global_id(0); if (i < 3) v[i < 2 ? i : i * far - 2 "
             "* far + 2] *= 2; }"),
      {64}, values, cl_long{1} << 40);
  EXPECT_THAT(read<cl_int>(values), ElementsAre(2, 4, 6));
}

TEST_F(Execution, WithNoLocalSizeAGroupIsWithinTheKernelsLimit) {
  const Kernel k = kernel(R"(kernel void k(global ulong* out, local int* shared) {
                               if (get_global_id(0) == 0) *out = get_local_size(0);
                             })");
  const Memory out = zeros<cl_ulong>(1);
  run(k, {3 * 283}, out, LocalBytes{4});
  size_t most = 0;
  check(clGetKernelWorkGroupInfo(k, device(), CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, nullptr));
  EXPECT_LE(read<cl_ulong>(out).front(), most);
}

// Runs of 64 have like sizes, so that a whole pack has numbers that a double holds, or has not.
TEST_F(Execution, LongsOfEverySizeDivideExactly) {
  constexpr size_t run_length = 64, items = run_length * 63 * 3;
  std::vector<cl_long> dividends, divisors, expected;
  for (size_t i = 0; i < items; ++i) {
    const size_t bits = 1 + i / run_length % 63, kind = i / run_length / 63;
    const auto top = static_cast<cl_long>((cl_ulong{1} << bits) - 1);
    const cl_long divisor = 1 + static_cast<cl_long>((i * 0x9e3779b97f4a7c15 >> 1) >> (63 - bits) >> i % bits) / 2;
    const cl_long dividend = kind == 0 ? top : top / divisor * divisor - static_cast<cl_long>(i % 2);
    dividends.push_back(kind == 2 && i % 7 == 0 ? -dividend : dividend);
    divisors.push_back(divisor);
    expected.insert(expected.end(),
                    {dividends[i] / divisor, dividends[i] % divisor,
                     static_cast<cl_long>(static_cast<cl_ulong>(dividends[i]) / static_cast<cl_ulong>(divisor))});
  }
  const Memory out = zeros<cl_long>(3 * items);
  run(kernel(R"(kernel void k(global const long* x, global const long* y, global long* out) {
                  const size_t i = get_global_id(0);
                  vstore3((long3)(x[i] / y[i], x[i] % y[i], (ulong)x[i] / (ulong)y[i]), i, out);
                })"),
      {items}, buffer(dividends), buffer(divisors), out);
  EXPECT_EQ(read<cl_long>(out), expected);
}

TEST_F(Execution, AnArrayMayHaveAnyStridesThatAreData) {
  SKIP_WITHOUT("cl_khr_fp64");
  constexpr cl_long rows = 5, columns = 83;
  const Kernel k = kernel(R"(kernel void k(global const short* in, global double* out, constant long* s) {
                               const long i = get_global_id(0), row = i / s[0], column = i % s[0];
                               if (i != 200) out[row * s[1] + column * s[2]] = in[s[3] + row * s[4] + column * s[5]];
                             })");
  const Memory in = buffer(tabulate<cl_short>(2 * rows * columns, std::identity()));
  for (const std::vector<cl_long>& s : {std::vector<cl_long>{columns, columns, 1, 3, columns, 1},
                                        {columns, columns, 1, 3, 1, 0},
                                        {columns, 1, rows, columns, columns, -1},
                                        {columns, columns, 1, 0, 2 * columns, 2}}) {
    std::vector<double> expected(rows * columns);
    for (cl_long i = 0; i < rows * columns; ++i)
      if (const cl_long row = i / columns, column = i % columns; i != 200)
        expected[static_cast<size_t>(row * s[1] + column * s[2])] =
            static_cast<double>(s[3] + row * s[4] + column * s[5]);
    const Memory out = zeros<double>(expected.size());
    run(k, {expected.size()}, in, out, buffer(s));
    EXPECT_EQ(read<double>(out), expected) << testing::PrintToString(s);
  }
}

TEST_F(Execution, DivisionByZeroOrWithOverflowHarmsNoOtherWorkItem) {
  const Memory a = buffer<cl_int>({7, 7, CL_INT_MIN, -9}), b = buffer<cl_int>({2, 0, -1, 4});
  run(kernel("kernel void k(global int* a, global int* b) { size_t i = get_global_id(0); a[i] = a[i] / b[i] * 10 + "
             "a[i] % b[i]; }"),
      {4}, a, b);
  EXPECT_THAT(read<cl_int>(a), ElementsAre(31, testing::_, testing::_, -21));
}

TEST_F(Execution, AtomicsCountEveryWorkItemAcrossGroups) {
  constexpr size_t items = 96 * 20;
  const Memory bins = zeros<cl_int>(5), tickets = zeros<cl_int>(items), next = zeros<cl_int>(1);
  run(kernel(R"(kernel void k(global int* bins, global int* tickets, global int* next) {
        local int own[5];
        size_t l = get_local_id(0);
        if (l < 5) own[l] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(&own[get_global_id(0) % 5], 2);
        tickets[atomic_inc(next)] += 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < 5) atomic_add(&bins[l], own[l]);
      })"),
      Range({items}, {96}), bins, tickets, next);
  EXPECT_THAT(read<cl_int>(bins), Each(2 * items / 5));
  EXPECT_THAT(read<cl_int>(tickets), Each(1));
}

TEST_F(Execution, ConstantsHoldTheirValuesAndShareAPointerTypeWithBuffers) {
  const Memory out = zeros<cl_int>(4), given = buffer<cl_int>({500, 600});
  run(kernel(R"(typedef struct { char name[3]; constant int* numbers; } entry;
      constant int low[] = {100, 200};
      constant entry entries[] = {{"ab", low}, {"cd", low + 1}};
      kernel void k(global int* out, constant int* given) {
        size_t i = get_global_id(0);
        constant int* p = i < 2 ? entries[i].numbers : given + i - 2;
        out[i] = *p + entries[i % 2].name[1] - 'a';
      })"),
      {4}, out, given);
  EXPECT_THAT(read<cl_int>(out), ElementsAre(101, 203, 501, 603));
}

TEST_F(Execution, OneKernelServesDistinctAndAliasedBuffersWithAndWithoutAnOffset) {
  const Kernel k = kernel(R"(kernel void k(global int* to, global const int* from) {
                               const size_t i = get_global_id(0);
                               to[i] = from[i] + 1;
                               to[i] += from[i];
                             })");
  const Memory a = buffer<cl_int>({1, 2}), b = zeros<cl_int>(2);
  run(k, {2}, b, a);
  run(k, {2}, a, a);
  run(k, Range({1}, {1}, {1}), b, a);
  EXPECT_EQ(read<cl_int>(a), (std::vector{4, 6}));
  EXPECT_EQ(read<cl_int>(b), (std::vector{3, 13}));
}

}  // namespace
}  // namespace heddle::conformance
