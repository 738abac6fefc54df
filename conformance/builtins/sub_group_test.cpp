// The functions of sub-groups, at each size that a kernel can require and in groups of every shape.
#include <fmt/format.h>

#include <bit>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "conformance/harness/harness.h"
// After the harness, which chooses the version of the API.
#include <CL/cl_ext.h>

namespace heddle::conformance {
namespace {

// One work-item's view of its sub-group.
struct Member {
  std::vector<cl_ulong> values;  // Each lane's `x`.
  size_t lane;
  size_t width;  // Of a whole sub-group.
  size_t sub_group;

  cl_ulong x() const { return values[lane]; }
  size_t size() const { return values.size(); }
  bool takes_part(size_t other) const { return values[other] % 3 != 0; }

  // Of the lanes from `begin` up to `end` that take part.
  template <class Operation>
  cl_ulong fold(size_t begin, size_t end, cl_ulong identity, Operation operation) const {
    for (size_t other = begin; other < std::min(end, size()); ++other)
      if (takes_part(other)) identity = operation(identity, values[other]);
    return identity;
  }

  cl_ulong sum_before(size_t end) const {
    return std::accumulate(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(end), cl_ulong{0});
  }

  cl_uint ballot() const {
    cl_uint lanes = 0;
    for (size_t other = 0; other < size(); ++other) lanes |= cl_uint{takes_part(other)} << other;
    return lanes;
  }
  size_t first() const { return static_cast<size_t>(std::countr_zero(ballot())); }
};

struct Expression {
  std::string text;  // It has the ulong `x`, and the uints `lane`, `size` and `width`.
  std::function<cl_ulong(const Member&)> value;
};

cl_ulong value_at(size_t x, size_t y, size_t z) { return (x * 2654435761U + y * 40503 + z * 977 + 5) * 0x100000003; }

class SubGroups : public Fixture, public testing::WithParamInterface<size_t> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT("cl_intel_required_subgroup_size");
    SKIP_WITHOUT("cl_heddle_worker_query");  // Sub-groups need not follow the linear id elsewhere.
  }

  // Under `only_some`, a third of the work-items skip the expressions.
  void expect(const std::vector<Expression>& expressions, const std::vector<Range>& ranges, bool only_some = false,
              const std::string& declarations = "") const {
    std::string body;
    for (const Expression& expression : expressions) body += "*out++ = " + expression.text + ";\n";
    const Kernel k = kernel(fmt::format(R"({}
        __attribute__((intel_reqd_sub_group_size({}))) kernel void k(global const ulong* in, global ulong* out) {{
          const ulong x = in[get_global_linear_id()];
          const uint lane = get_sub_group_local_id(), size = get_sub_group_size(), width = get_max_sub_group_size();
          out += {} * get_global_linear_id();
          if ({}) {{ {} }}
        }})",
                                        declarations, GetParam(), expressions.size(), only_some ? "x % 3" : "1", body),
                            "-cl-std=CL3.0");
    for (const Range& range : ranges) {
      const std::vector<Member> members = members_of(range);
      const Memory out = zeros<cl_ulong>(members.size() * expressions.size());
      run(k, range, buffer(tabulate<cl_ulong>(members.size(), [&](size_t i) { return members[i].x(); })), out);
      const std::vector<cl_ulong> results = read<cl_ulong>(out);
      for (size_t i = 0; i < results.size(); ++i) {
        const Member& member = members[i / expressions.size()];
        const Expression& expression = expressions[i % expressions.size()];
        ASSERT_EQ(results[i], only_some && !member.takes_part(member.lane) ? 0 : expression.value(member))
            << expression.text << " in work-item " << i / expressions.size() << ", groups of "
            << testing::PrintToString(range.local);
      }
    }
  }

  static Range whole_and_partial() { return {{150, 1, 1}, {75, 1, 1}}; }
  static Range whole() { return {{64, 2, 1}, {32, 2, 1}}; }

 private:
  // In the order of the global linear ids.
  static std::vector<Member> members_of(const Range& range) {
    std::vector<Member> members;
    const std::vector<size_t>& global = range.global;
    for (size_t i = 0; i < global[0] * global[1] * global[2]; ++i) {
      const std::array id = {i % global[0], i / global[0] % global[1], i / (global[0] * global[1])};
      std::array<size_t, 3> origin{}, side{};
      for (size_t d = 0; d < 3; ++d) {
        origin[d] = id[d] - id[d] % range.local[d];
        side[d] = std::min(range.local[d], global[d] - origin[d]);
      }
      const size_t item = ((id[2] - origin[2]) * side[1] + id[1] - origin[1]) * side[0] + id[0] - origin[0];
      Member member{{}, item % GetParam(), GetParam(), item / GetParam()};
      const size_t first = item - member.lane;
      for (size_t other = first; other < std::min(first + GetParam(), side[0] * side[1] * side[2]); ++other)
        member.values.push_back(value_at(origin[0] + other % side[0], origin[1] + other / side[0] % side[1],
                                         origin[2] + other / (side[0] * side[1])));
      members.push_back(member);
    }
    return members;
  }
};

INSTANTIATE_TEST_SUITE_P(, SubGroups, testing::Values(8, 16, 32), testing::PrintToStringParamName());

TEST_P(SubGroups, FollowTheLinearIdInGroupsOfEveryShape) {
  const std::vector<Range> shapes = {whole_and_partial(),      whole(),
                                     {{6, 1, 1}, {3, 1, 1}},   {{10, 6, 6}, {5, 3, 3}},
                                     {{70, 1, 1}, {48, 1, 1}}, {{13, 11, 1}, {8, 8, 1}}};
  expect({{"lane + 100 * size + 10000 * width", [](auto& m) { return m.lane + 100 * m.size() + 10000 * m.width; }},
          {"get_sub_group_id()", [](auto& m) { return m.sub_group; }},
          {"sub_group_reduce_add(x)", [](auto& m) { return m.sum_before(m.size()); }},
          {"(barrier(CLK_LOCAL_MEM_FENCE), sub_group_scan_exclusive_add((uint)x))",
           [](auto& m) { return cl_uint(m.sum_before(m.lane)); }}},
         shapes);
}

TEST_P(SubGroups, HaveTheSameIdsInAKernelThatOnlyAsksForThem) {
  expect({{"lane + 100 * get_sub_group_id()", [](auto& m) { return m.lane + 100 * m.sub_group; }}},
         {whole_and_partial(), whole(), {{10, 6, 6}, {5, 3, 3}}});
}

TEST_P(SubGroups, ShuffleByConstantUniformAndLoadedLanes) {
  const auto at = [](const Member& m, size_t lane) { return m.values[lane % m.width]; };
  expect({{"sub_group_shuffle(x, x % size)", [&](auto& m) { return at(m, m.x()); }},
          {"sub_group_shuffle((uchar)x, x / 7 % size)", [&](auto& m) { return at(m, m.x() / 7) & 0xff; }},
          {"sub_group_shuffle_xor(x, 5)", [&](auto& m) { return at(m, m.lane ^ 5); }},
          {"sub_group_shuffle_xor((uint)x, get_work_dim())", [&](auto& m) { return cl_uint(at(m, m.lane ^ 3)); }},
          {"sub_group_broadcast((ulong3)(0, 1, x), get_work_dim()).z", [&](auto& m) { return at(m, 3); }},
          {"sub_group_rotate(x, -3)", [&](auto& m) { return at(m, m.lane - 3); }},
          {"sub_group_clustered_rotate(x, 3, 4)", [&](auto& m) { return at(m, m.lane / 4 * 4 + (m.lane + 3) % 4); }}},
         {whole()});
}

TEST_P(SubGroups, VoteAmongThoseThatCall) {
  const auto odd = [](const Member& m) {
    cl_uint lanes = 0;
    for (size_t lane = 0; lane < m.size(); ++lane) lanes |= cl_uint(m.values[lane] / 8 % 2) << lane;
    return lanes & m.ballot();
  };
  expect(
      {{"sub_group_ballot(x & 8).x", odd},
       {"sub_group_ballot_exclusive_scan(sub_group_ballot(1))",
        [](auto& m) { return std::popcount(m.ballot() & ((1U << m.lane) - 1)); }},
       {"sub_group_ballot_find_msb(sub_group_ballot(1))", [](auto& m) { return std::bit_width(m.ballot()) - 1; }},
       {"sub_group_elect()", [](auto& m) { return m.lane == m.first(); }},
       {"sub_group_broadcast_first(x)", [](auto& m) { return m.values[m.first()]; }},
       {"sub_group_non_uniform_all(x % 3 != 0) + 2 * sub_group_non_uniform_any(x % 3 == 0)", [](auto&) { return 1; }},
       {"sub_group_non_uniform_all_equal(x)", [](auto& m) { return std::popcount(m.ballot()) == 1; }},
       {"get_sub_group_gt_mask().x", [](auto& m) { return (cl_ulong{1} << m.width) - (cl_ulong{2} << m.lane); }}},
      {whole_and_partial()}, true);
}

TEST_P(SubGroups, DoArithmeticAmongThoseThatCall) {
  const auto least = [](cl_ulong a, cl_ulong b) { return std::min(a, b); };
  expect({{"sub_group_non_uniform_reduce_mul(x)", [](auto& m) { return m.fold(0, m.size(), 1, std::multiplies()); }},
          {"sub_group_non_uniform_scan_inclusive_xor((ushort)x)",
           [](auto& m) { return m.fold(0, m.lane + 1, 0, std::bit_xor()) & 0xffff; }},
          {"sub_group_non_uniform_scan_exclusive_min(x)", [&](auto& m) { return m.fold(0, m.lane, ~0UL, least); }},
          {"sub_group_non_uniform_scan_exclusive_logical_and(0)", [](auto& m) { return m.lane == m.first(); }},
          {"sub_group_clustered_reduce_add(x, 4)",
           [](auto& m) { return m.fold(m.lane / 4 * 4, m.lane / 4 * 4 + 4, 0, std::plus()); }}},
         {whole_and_partial()}, true);
}

// OpenCL C does not declare these. They are what SPIR-V's instructions call.
TEST_P(SubGroups, HaveIntelsShufflesAndUniformProducts) {
  const std::string declarations = R"(
      #define BUILTIN __attribute__((overloadable, convergent))
      BUILTIN ulong intel_sub_group_shuffle_up(ulong, ulong, uint), intel_sub_group_shuffle_down(ulong, ulong, uint);
      BUILTIN ulong sub_group_reduce_mul(ulong);)";
  expect({{"intel_sub_group_shuffle_up(~x, x, 3)",
           [](auto& m) { return m.lane >= 3 ? m.values[m.lane - 3] : ~m.values[m.lane + m.width - 3]; }},
          {"intel_sub_group_shuffle_down(x, ~x, 3)",
           [](auto& m) { return m.lane + 3 < m.width ? m.values[m.lane + 3] : ~m.values[m.lane + 3 - m.width]; }},
          {"sub_group_reduce_mul(x | 1)",
           [](auto& m) {
             return std::accumulate(m.values.begin(), m.values.end(), cl_ulong{1},
                                    [](cl_ulong product, cl_ulong x) { return product * (x | 1); });
           }}},
         {whole()}, false, declarations);
}

TEST_P(SubGroups, AreReportedAsTheKernelRequires) {
  const Kernel k =
      kernel(fmt::format("__attribute__((intel_reqd_sub_group_size({}))) kernel void k() {{}}", GetParam()));
  const size_t local[] = {20, 2};
  const auto ask = [&](cl_kernel_sub_group_info name) {
    return info<size_t>(clGetKernelSubGroupInfo, k.get(), device(), name, sizeof local, local);
  };
  EXPECT_EQ(ask(CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL), GetParam());
  EXPECT_EQ(ask(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE), GetParam());
  EXPECT_EQ(ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE), (39 + GetParam()) / GetParam());
  using Sizes = std::array<size_t, 3>;
  EXPECT_THAT(device_info<Sizes>(CL_DEVICE_SUB_GROUP_SIZES_INTEL), testing::Contains(GetParam()));
}

TEST_P(SubGroups, OfOtherSizesAreRefusedOnlyWhereTheyMatter) {
  const auto with = [&](const char* value) {
    return from_source(
        fmt::format("__attribute__((intel_reqd_sub_group_size({}))) kernel void k(global int* p) {{ *p = {}; }}",
                    3 * GetParam(), value));
  };
  EXPECT_EQ(clBuildProgram(with("1"), 0, nullptr, "", nullptr, nullptr), CL_SUCCESS);
  const Program refused = with("get_sub_group_id()");
  EXPECT_EQ(clBuildProgram(refused, 0, nullptr, "", nullptr, nullptr), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_THAT(build_log(refused), testing::HasSubstr("the sizes are 8, 16, 32"));
}

TEST_P(SubGroups, MayGoDifferentWaysBetweenBarriers) {
  expect({{"({ ulong sum = 0; for (int i = 0; i < 5; ++i) { if (sub_group_any(x % 41 == i)) sum += 1 << i;"
           "barrier(CLK_LOCAL_MEM_FENCE); } sum; })",
           [](auto& m) {
             cl_ulong sum = 0;
             for (const cl_ulong x : m.values) sum |= x % 41 < 5 ? 1U << x % 41 : 0;
             return sum;
           }}},
         {whole_and_partial()});
}

}  // namespace
}  // namespace heddle::conformance
