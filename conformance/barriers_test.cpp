// Barriers in every kind of control flow, with local and private memory live across them.
#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

class Barriers : public Fixture {
 public:
  static constexpr size_t group = 24, items = 3 * group;

  // Runs `body`, which sets `x`. It may call rotate_x(), after which each work-item has its right neighbour's x.
  std::vector<cl_int> values_after(const std::string& body, const std::string& helpers = "") const {
    const Memory out = zeros<cl_int>(items);
    const std::string source = R"(
      int from_right(local int* ring, int x) {
        ring[get_local_id(0)] = x;
        barrier(CLK_LOCAL_MEM_FENCE);
        x = ring[(get_local_id(0) + 1) % get_local_size(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        return x;
      }
      #define rotate_x() x = from_right(ring, x)
      )" + helpers + R"(
      kernel void k(global int* out, local int* ring, int one) {
        const int l = get_local_id(0), g = get_group_id(0);
        int x = l;
        )" + body + R"(
        out[get_global_id(0)] = x;
      })";
    run(kernel(source), Range({items}, {group}), out, LocalBytes{group * sizeof(cl_int)}, 1);
    return read<cl_int>(out);
  }

  // value(local id, group id) for each work-item.
  static std::vector<cl_int> expected(size_t (*value)(size_t, size_t)) {
    return tabulate<cl_int>(items, [&](size_t i) { return value(i % group, i / group); });
  }
};

TEST_F(Barriers, InNestedLoopsWhoseCountsDifferBetweenGroups) {
  EXPECT_EQ(values_after("for (int i = 0; i <= g; i++) for (int j = 0; j < 2 * one; j++) rotate_x();"),
            expected([](size_t l, size_t g) { return (l + 2 * (g + 1)) % group; }));
}

TEST_F(Barriers, AWholeGroupMayReturnFirstAndAnyItemAfterTheLastBarrier) {
  EXPECT_EQ(values_after("if (g == 1) return; if (l > 100 * one) return; rotate_x(); if (l % 2) return;"),
            expected([](size_t l, size_t g) { return g == 1 || l % 2 == 1 ? 0 : l + 1; }));
}

TEST_F(Barriers, ItemsMayLeaveALoopAtDifferentTimesAfterItsLastBarrier) {
  EXPECT_EQ(values_after("for (int i = 0; i < 2 + l % 5; i++) { if (i < 2 * one) rotate_x(); else x += 100; }"),
            expected([](size_t l, size_t) { return (l + 2) % group + 100 * (l % 5); }));
}

TEST_F(Barriers, EqualTestsOfTheIdOnBothSidesAreNotMerged) {
  EXPECT_EQ(values_after("if (l == 0) x = 500; rotate_x(); if (l == 0) x += 1000;"), expected([](size_t l, size_t) {
              return l == 0 ? 1001 : l == group - 1 ? 500 : l + 1;
            }));
}

TEST_F(Barriers, EachBranchMayHaveItsOwn) {
  EXPECT_EQ(
      values_after("int kept = 100 * l; if (g & one) { rotate_x(); rotate_x(); } else { rotate_x(); } x += kept;"),
      expected([](size_t l, size_t g) { return (l + 1 + g % 2) % group + 100 * l; }));
}

// A compiler that copies what follows each conditional barrier needs 2^24 copies here.
TEST_F(Barriers, ALongChainOfConditionalOnesBuilds) {
  std::string body;
  for (int i = 0; i < 24; ++i) body += fmt::format("if ((g + {}) % 4 == one) rotate_x();", i);
  EXPECT_EQ(values_after(body), expected([](size_t l, size_t) { return (l + 6) % group; }));
}

TEST_F(Barriers, AKernelCalledAsAFunctionKeepsItsOwn) {
  EXPECT_EQ(values_after("inner(out, ring, (stride){7}); x = out[get_global_id(0)] + 1;",
                         R"(typedef struct { int by; } stride;
                         kernel void inner(global int* out, local int* ring, stride s) {
                           out[get_global_id(0)] = from_right(ring, get_local_id(0) * s.by);
                         })"),
            expected([](size_t l, size_t) { return (l + 1) % group * 7 + 1; }));
}

TEST_F(Barriers, TheyOrderGlobalMemoryWithinAGroup) {
  EXPECT_EQ(values_after(R"(out[get_global_id(0)] = l;
                            barrier(CLK_GLOBAL_MEM_FENCE);
                            x = out[g * 24 + 23 - l];
                            barrier(CLK_GLOBAL_MEM_FENCE);)"),
            expected([](size_t l, size_t) { return group - 1 - l; }));
}

TEST_F(Barriers, LargePrivateArraysLiveAcrossThem) {
  EXPECT_EQ(values_after(R"(int table[4096];
                            for (int i = 0; i < 4096; i += 256) table[i * one + l] = i + l;
                            rotate_x();
                            x += table[(l % 16) * 256 * one + l];)"),
            expected([](size_t l, size_t) { return (l + 1) % group + l % 16 * 256 + l; }));
}

TEST_F(Barriers, TheLargestGroupCanUseAllOfLocalMemory) {
  const Kernel k = kernel(R"(kernel void k(global uint* sums, local uint* words, uint count) {
    uint sum = 0;
    for (uint i = get_local_id(0); i < count; i += get_local_size(0)) words[i] = i + get_group_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_local_id(0); i < count; i += get_local_size(0)) sum += words[count - 1 - i];
    atomic_add(sums + get_group_id(0), sum);
  })");
  const auto size = info<size_t>(clGetKernelWorkGroupInfo, k, device(), CL_KERNEL_WORK_GROUP_SIZE);
  const cl_ulong bytes = device_info<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE) -
                         info<cl_ulong>(clGetKernelWorkGroupInfo, k, device(), CL_KERNEL_LOCAL_MEM_SIZE);
  const cl_ulong count = bytes / sizeof(cl_uint);
  const Memory sums = zeros<cl_uint>(2);
  run(k, Range({2 * size}, {size}), sums, LocalBytes{bytes}, static_cast<cl_uint>(count));
  EXPECT_EQ(read<cl_uint>(sums), tabulate<cl_uint>(2, [&](size_t g) { return count * (count - 1) / 2 + count * g; }));
}

}  // namespace
}  // namespace heddle::conformance
