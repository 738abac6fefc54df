// Code from GPUs that leaves out the barriers within a warp. The specification calls it a race, so these tests skip on
// other platforms.
#include <string>
#include <vector>

#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

class LockStep : public Fixture {
 protected:
  static constexpr size_t items = 128;

  void SetUp() override { SKIP_WITHOUT("cl_heddle_worker_query"); }

  static cl_uint input(size_t item) { return static_cast<cl_uint>(item * item % 97 + 1); }
  static cl_uint sum(size_t begin, size_t end) { return begin == end ? 0 : input(begin) + sum(begin + 1, end); }

  // What the body leaves in `x` in one group, by linear id. It starts with its input, and has that id as `t`.
  std::vector<cl_uint> results(const std::string& body, const std::vector<size_t>& shape = {items}) const {
    const Memory values = buffer(tabulate<cl_uint>(items, input));
    run(kernel(R"(kernel void k(global uint* values, local uint* shared, volatile global uint* far) {
                    const uint t = get_local_linear_id();
                    uint x = values[t];)" +
                   body + "values[t] = x; }",
               "-cl-std=CL3.0"),
        Range(shape, shape), values, LocalBytes{2 * items * sizeof(cl_uint)}, zeros<cl_uint>(items));
    return read<cl_uint>(values);
  }
};

TEST_F(LockStep, ATreeSumMayDropItsLastBarriers) {
  for (const std::string qualifier : {"volatile", ""}) {
    const std::string body = qualifier + R"( local uint* s = shared;
        s[t] = x;
        for (uint reach = 64; reach > 0; reach /= 2) {
          if (reach >= 32) barrier(CLK_LOCAL_MEM_FENCE);
          if (t < reach) s[t] += s[t + reach];
        }
        if (t == 0) x = s[0];)";
    EXPECT_EQ(results(body).front(), sum(0, items)) << qualifier;
  }
}

TEST_F(LockStep, AWarpScansInPlaceInGroupsOfAnyShape) {
  const auto expected = tabulate<cl_uint>(items, [](size_t t) { return sum(t / 32 * 32, t + 1); });
  for (const std::vector<size_t>& shape : {std::vector<size_t>{items}, {8, 16}, {2, 4, 16}})
    EXPECT_EQ(results(R"(volatile uint* s = shared;
                         s[t] = x;
                         for (uint reach = 1; reach < 32; reach *= 2) if (t % 32 >= reach) s[t] += s[t - reach];
                         x = s[t];)",
                      shape),
              expected);
}

TEST_F(LockStep, ALaterLanePassesAValueToEarlierOnes) {
  const auto expected = tabulate<cl_uint>(items, [](size_t t) { return input(t | 31); });
  EXPECT_EQ(results("if (t % 32 == 31) shared[t / 32] = x; x = shared[t / 32];"), expected);
  EXPECT_EQ(results("far[t] = x; x = far[t | 31];"), expected);
}

TEST_F(LockStep, AWarpVotesThroughOneWord) {
  SKIP_BY_WAY_OF_SPIRV("Clang copies the accesses into branches that the lanes do not take together");
  const auto expected = tabulate<cl_uint>(items, [](size_t t) {
    cl_uint seen = 0;
    for (size_t other = t / 32 * 32; other <= (t | 31); ++other) seen |= input(other) < 9 ? 1U << input(other) : 0;
    return seen;
  });
  EXPECT_EQ(results(R"(volatile local uint* vote = shared + t / 32;
                       uint seen = 0;
                       for (uint i = 0; i < 9; ++i) {
                         *vote = 0;
                         if (x == i) *vote = 1;
                         seen |= *vote << i;
                       }
                       x = seen;)"),
            expected);
}

TEST_F(LockStep, ACompareAndSwapThatIsRetriedDoesNotEndIt) {
  EXPECT_EQ(results(R"(shared[t] = x;
                       x = shared[t ^ 31];
                       uint old;
                       do old = *far; while (atomic_cmpxchg(far, old, old + 1) != old);)"),
            tabulate<cl_uint>(items, [](size_t t) { return input(t ^ 31); }));
}

TEST_F(LockStep, TheLanesOfASubGroupCanEachTakeASpinLock) {
  EXPECT_THAT(results(R"(x = sub_group_reduce_add(1U);
                         while (atomic_cmpxchg(far, 0, 1) != 0) {}
                         mem_fence(CLK_GLOBAL_MEM_FENCE);
                         const uint ticket = far[1]++;
                         mem_fence(CLK_GLOBAL_MEM_FENCE);
                         atomic_xchg(far, 0);
                         x += work_group_reduce_add(ticket);)"),
              testing::Each(32 + items * (items - 1) / 2));
}

}  // namespace
}  // namespace heddle::conformance
