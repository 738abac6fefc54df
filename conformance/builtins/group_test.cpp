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

TEST_F(GroupFunctions, ShufflesNameTheSameWorkItemsUnderABranch) {
  SKIP_WITHOUT("cl_khr_subgroup_shuffle");
  constexpr size_t items = 32;
  const Memory out = zeros<cl_short>(items);
  run(kernel(R"(kernel void k(global short* out) {
                  const short i = get_global_id(0);
                  if (i % 2) out[i] = sub_group_shuffle(i, get_sub_group_local_id()) + sub_group_shuffle_xor(i, 0);
                })",
             "-cl-std=CL3.0"),
      Range({items}, {items}), out);
  EXPECT_EQ(read<cl_short>(out), tabulate<cl_short>(items, [](size_t i) { return i % 2 * 2 * i; }));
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
