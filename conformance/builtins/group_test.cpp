// What work-items do together: collectives, sub-group functions and asynchronous copies.
#include <fmt/format.h>

#include <map>
#include <set>

#include "conformance/builtins/numbers.h"
#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

class GroupFunctions : public Fixture {
 protected:
  // Two groups, side by side in the last dimension, so that the linear ids of each are consecutive.
  template <class T>
  void expect_collectives(size_t width, size_t height) const {
    const Kernel collectives = kernel(fmt::format(R"(
        kernel void k(global const {0}* in, global {0}8* out) {{
          const {0} x = in[get_global_linear_id()];
          out[get_global_linear_id()] = ({0}8)(
              work_group_reduce_add(x), work_group_scan_exclusive_add(x), work_group_scan_inclusive_max(x),
              work_group_scan_exclusive_min(x), work_group_broadcast(x, get_local_size(0) - 1, 0),
              work_group_any(x == 7) != 0, work_group_all(x != 7) != 0, 0);
        }})",
                                                  type_name<T>()),
                                      "-cl-std=CL3.0");
    height = std::min(
        height, info<size_t>(clGetKernelWorkGroupInfo, collectives.get(), device(), CL_KERNEL_WORK_GROUP_SIZE) / width);
    const size_t size = width * height;
    const auto in =
        tabulate<T>(2 * size, [&](size_t i) { return i == size + size / 2 ? 7 : 8 + (i * 37 + 500) % 1001; });
    const Memory out = zeros<T>(8 * in.size());
    run(collectives, Range({width, 2 * height}, {width, height}), buffer(in), out);

    std::vector<T> expected;
    for (size_t first : {size_t{0}, size}) {
      using Limits = std::numeric_limits<T>;
      T total = 0, sum = 0, highest = 0, lowest = Limits::has_infinity ? Limits::infinity() : Limits::max();
      for (size_t i = first; i < first + size; ++i) total += in[i];
      for (size_t i = first; i < first + size; ++i) {
        highest = std::max(highest, in[i]);
        expected.insert(expected.end(),
                        {total, sum, highest, lowest, in[first + width - 1], T(first != 0), T(first == 0), 0});
        sum += in[i];
        lowest = std::min(lowest, in[i]);
      }
    }
    EXPECT_EQ(read<T>(out), expected) << type_name<T>() << " in groups of " << width << " by " << height;
  }
};

TEST_F(GroupFunctions, CollectivesWorkInGroupsOfEverySize) {
  SKIP_WITHOUT("__opencl_c_work_group_collective_functions");
  expect_collectives<cl_uint>(1, 1);
  expect_collectives<cl_int>(32, 32);
  expect_collectives<cl_float>(7, 41);
  expect_collectives<cl_long>(43, 3);
}

TEST_F(GroupFunctions, CollectivesMultiplyAndCombineBits) {
  SKIP_WITHOUT("cl_heddle_worker_query");  // Heddle has cl_khr_work_group_uniform_arithmetic, but does not list it.
  constexpr size_t items = 70;
  const auto in = tabulate<cl_ulong>(items, [](size_t i) { return i == 40 ? 0 : (i * 0x9e3779b97f4a7c15) | 1; });
  const Memory out = zeros<cl_ulong>(4 * items);
  run(kernel(R"(kernel void k(global const ulong* in, global ulong4* out) {
                  const ulong x = in[get_global_id(0)];
                  out[get_global_id(0)] = (ulong4)(work_group_scan_exclusive_mul(x), work_group_scan_inclusive_xor((uint)x),
                      work_group_scan_exclusive_logical_and(x != 0 ? 6 : 0) != 0, work_group_reduce_mul(x ? 2.0f : 0x1p-66f));
                })",
             "-cl-std=CL3.0"),
      Range({items}, {items}), buffer(in), out);
  std::vector<cl_ulong> expected;
  cl_ulong product = 1, parity = 0;
  for (size_t i = 0; i < items; product *= in[i++]) {
    parity ^= cl_uint(in[i]);
    expected.insert(expected.end(), {product, parity, i <= 40, 8});
  }
  EXPECT_EQ(read<cl_ulong>(out), expected);
}

TEST_F(GroupFunctions, SubGroupsPartitionTheGroupAndAgreeWithTheirCollectives) {
  SKIP_WITHOUT("__opencl_c_subgroups");
  constexpr size_t items = 40;
  const Memory out = zeros<cl_uint>(8 * items);
  run(kernel(R"(kernel void k(global uint8* out) {
                  const uint id = get_sub_group_local_id();
                  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
                  out[get_global_id(0)] = (uint8)(get_sub_group_id(), id, get_sub_group_size(), get_num_sub_groups(),
                      sub_group_reduce_add(3u), sub_group_scan_exclusive_add(3u), sub_group_scan_exclusive_min(id),
                      sub_group_broadcast(get_sub_group_id() + id, 0));
                })",
             "-cl-std=CL3.0"),
      Range({items}, {items}), out);
  const std::vector<cl_uint> results = read<cl_uint>(out);
  std::map<cl_uint, std::set<cl_uint>> members;
  for (size_t i = 0; i < items; ++i) EXPECT_TRUE(members[results[8 * i]].insert(results[8 * i + 1]).second);
  for (size_t i = 0; i < items; ++i) {
    const cl_uint group = results[8 * i], id = results[8 * i + 1];
    const size_t size = members[group].size();
    EXPECT_THAT(std::vector(&results[8 * i], &results[8 * i] + 8),
                testing::ElementsAre(testing::Lt(members.size()), testing::Lt(size), size, members.size(), 3 * size,
                                     3 * id, id == 0 ? ~0U : 0, group));
  }
}

constexpr const char* divergent_shuffles = R"(
    #ifdef WITH_VARIABLE
    global volatile int unused;
    #endif
    kernel void k(global ulong* out, global uint* width) {
      const uint lane = get_sub_group_local_id(), size = get_sub_group_size(), pair = lane / 2;
      const uint place = get_sub_group_id() * get_max_sub_group_size() + lane;
      local ulong passed[70];
      ulong v = place * 0x100000001UL;
      *width = get_max_sub_group_size();
      for (uint turn = 0; turn < 3; ++turn) {
        v += sub_group_shuffle(v, (lane + 1) % size);
        if (pair % 3 == turn || out[pair] != 0) v = 3 * v + sub_group_shuffle(v, lane & ~1);
        else if (pair % 2) v += sub_group_shuffle((short)v, lane & ~1);
      }
      passed[place] = v;
      barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
      v = passed[69 - place];
      for (uint turn = 0; turn < 9; ++turn) {
        if (turn + pair >= 12) break;
        v = 5 * v + sub_group_shuffle(v, 0);
      }
      v += sub_group_shuffle(v, size - 1);
    #ifdef WITH_VARIABLE
      v += unused;
    #endif
      out[place] = v;
      if (pair >= 5) return;
      out[place] = v + sub_group_shuffle(v, 0);
    })";

// What that kernel gives, if the work-items of a sub-group run in step.
std::vector<cl_ulong> after_divergent_shuffles(size_t items, size_t width) {
  auto v = tabulate<cl_ulong>(items, [](size_t place) { return place * 0x100000001UL; });
  const auto in_step = [&](const auto& next) {
    v = tabulate<cl_ulong>(items, [&](size_t place) {
      const size_t lane = place % width, first = place - lane;
      return next(v[place], &v[first], lane, std::min(width, items - first));
    });
  };
  for (size_t turn = 0; turn < 3; ++turn) {
    in_step([](auto own, auto* lanes, auto lane, auto size) { return own + lanes[(lane + 1) % size]; });
    in_step([&](auto own, auto* lanes, auto lane, auto) {
      const cl_ulong even = lanes[lane / 2 * 2];
      return lane / 2 % 3 == turn ? 3 * own + even : own + lane / 2 % 2 * static_cast<cl_ulong>(cl_short(even));
    });
  }
  std::ranges::reverse(v);
  for (size_t turn = 0; turn < 9; ++turn)
    in_step([&](auto own, auto* lanes, auto lane, auto) { return turn + lane / 2 < 12 ? 5 * own + lanes[0] : own; });
  in_step([](auto own, auto* lanes, auto, auto size) { return own + lanes[size - 1]; });
  in_step([](auto own, auto* lanes, auto lane, auto) { return lane / 2 < 5 ? own + lanes[0] : own; });
  return v;
}

// Heddle runs a kernel that has a program-scope variable on the CPU, whatever the device.
TEST_F(GroupFunctions, WorkItemsThatPartAtBranchesAndLoopsMeetAgainForAShuffle) {
  SKIP_WITHOUT("cl_khr_subgroup_shuffle");
  for (const std::string option : {"", "-DWITH_VARIABLE"}) {
    if (!option.empty() && !supports("__opencl_c_program_scope_global_variables")) continue;
    const Memory out = zeros<cl_ulong>(70), width = zeros<cl_uint>(1);
    run(kernel(divergent_shuffles, "-cl-std=CL3.0 " + option), Range({70}, {70}), out, width);
    EXPECT_EQ(read<cl_ulong>(out), after_divergent_shuffles(70, read<cl_uint>(width)[0])) << option;
  }
}

TEST_F(GroupFunctions, AsynchronousCopiesGatherAndScatterMoreThanTheGroupHas) {
  constexpr size_t count = 50;
  const Memory out = zeros<int>(2 * count * 4);
  run(kernel(R"(kernel void k(global const int3* in, global int3* out) {
                  local int3 gathered[50], reversed[50];
                  event_t event = async_work_group_strided_copy(gathered, in, 25, 3, 0);
                  event = async_work_group_copy(gathered + 25, in + 75, 25, event);
                  wait_group_events(1, &event);
                  for (size_t i = get_local_id(0) * 4 + get_local_id(1); i < 50; i += 12) reversed[i] = gathered[49 - i];
                  barrier(CLK_LOCAL_MEM_FENCE);
                  event = async_work_group_strided_copy(out, reversed, 50, 2, 0);
                  wait_group_events(1, &event);
                })"),
      Range({3, 4}, {3, 4}), buffer(tabulate<int>(400, [](size_t i) { return i / 4; })), out);
  const std::vector<int> results = read<int>(out);
  for (size_t i = 0; i < count; ++i) {
    const size_t from = count - 1 - i;
    EXPECT_EQ(results[8 * i + 2], from < 25 ? 3 * from : 50 + from) << i;
    EXPECT_EQ(results[8 * i + 4], 0) << i;
  }
}

}  // namespace
}  // namespace heddle::conformance
