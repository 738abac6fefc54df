// Buffers: transfers, fills, maps, sub-buffers, host pointers and lifetimes.
#include <atomic>
#include <cstring>

#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using testing::ElementsAre;

class Buffers : public Fixture {
 public:
  Kernel adder() const { return kernel("kernel void k(global int* v, int n) { v[get_global_id(0)] += n; }"); }

  cl_int* map(cl_mem buffer, cl_map_flags flags, size_t first, size_t count) const {
    return static_cast<cl_int*>(clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, first * sizeof(cl_int),
                                                   count * sizeof(cl_int), 0, nullptr, nullptr, Checked()));
  }
  void unmap(cl_mem buffer, cl_int* mapped) const {
    check(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, nullptr, nullptr));
  }
};

std::vector<cl_uchar> counting(size_t bytes) {
  return tabulate<cl_uchar>(bytes, [](size_t i) { return i * 7 + i / 256; });
}

TEST_F(Buffers, WritesAndCopiesTouchOnlyTheirBytes) {
  const Memory a = buffer<cl_uchar>({0, 1, 2, 3, 4, 5, 6}), b = zeros<cl_uchar>(5);
  const cl_uchar nines[] = {9, 9};
  check(clEnqueueWriteBuffer(queue, a, CL_FALSE, 3, 2, nines, 0, nullptr, nullptr));
  check(clEnqueueCopyBuffer(queue, a, b, 2, 1, 3, 0, nullptr, nullptr));
  check(clEnqueueCopyBuffer(queue, a, a, 5, 0, 2, 0, nullptr, nullptr));
  EXPECT_THAT(read<cl_uchar>(a), ElementsAre(5, 6, 2, 9, 9, 5, 6));
  EXPECT_THAT(read<cl_uchar>(b), ElementsAre(0, 2, 9, 9, 0));
}

TEST_F(Buffers, ALargeOddTransferArrivesWhole) {
  const std::vector<cl_uchar> data = counting((9 << 20) + 13);
  const Memory copy = clCreateBuffer(context, 0, data.size(), nullptr, Checked());
  check(clEnqueueCopyBuffer(queue, buffer(data), copy, 0, 0, data.size(), 0, nullptr, nullptr));
  EXPECT_TRUE(read<cl_uchar>(copy) == data);
}

TEST_F(Buffers, RectanglesFollowEachSidesPitches) {
  const std::vector<cl_uchar> data = counting(400);
  const size_t region[] = {3, 2, 2}, in_host[] = {1, 2, 1}, in_a[] = {2, 1, 0}, in_b[] = {0, 1, 2}, zero[] = {0, 0, 0};
  const Memory a = zeros<cl_uchar>(100), b = zeros<cl_uchar>(100);
  check(clEnqueueWriteBufferRect(queue, a, CL_FALSE, in_a, in_host, region, 7, 28, 10, 50, data.data(), 0, nullptr,
                                 nullptr));
  check(clEnqueueCopyBufferRect(queue, a, b, in_a, in_b, region, 7, 28, 5, 15, 0, nullptr, nullptr));
  std::vector<cl_uchar> packed(12), expected_packed, expected_b(100);
  check(
      clEnqueueReadBufferRect(queue, b, CL_TRUE, in_b, zero, region, 5, 15, 0, 0, packed.data(), 0, nullptr, nullptr));
  for (size_t i = 0; i < packed.size(); ++i) {
    const size_t x = i % 3, y = i / 3 % 2, z = i / 6;
    expected_packed.push_back(data[1 + x + (2 + y) * 10 + (1 + z) * 50]);
    expected_b[x + (1 + y) * 5 + (2 + z) * 15] = expected_packed.back();
  }
  EXPECT_EQ(packed, expected_packed);
  EXPECT_EQ(read<cl_uchar>(b), expected_b);
}

TEST_F(Buffers, AFillCopiesItsPatternAtOnceAndIgnoresKernelAccessFlags) {
  for (size_t size = 1; size <= 128; size *= 2) {
    std::vector<cl_uchar> expected(9 * size, 0xee), pattern = counting(size);
    const Memory memory = buffer(expected, CL_MEM_READ_ONLY);
    const Event gate = user_event();
    check(clEnqueueFillBuffer(queue, memory, pattern.data(), size, 3 * size, 5 * size, 1, gate.list(), nullptr));
    for (size_t i = 3 * size; i < 8 * size; ++i) expected[i] = pattern[i % size];
    pattern.assign(size, 0);
    complete(gate);
    EXPECT_EQ(read<cl_uchar>(memory), expected) << "pattern of " << size;
  }
}

TEST_F(Buffers, SubBuffersAreViewsOfTheSameBytes) {
  const size_t step = base_alignment(), ints = step / sizeof(cl_int);
  const Memory whole = zeros<cl_int>(4 * ints);
  const Memory low = sub_buffer(whole, 0, 2 * step + 4), high = sub_buffer(whole, step, 2 * step);
  const Kernel add = adder();
  run(add, {2 * ints + 1}, low, 1);
  run(add, {2 * ints}, high, 10);
  run(add, {4 * ints}, whole, 100);
  EXPECT_EQ(read<cl_int>(whole), tabulate<cl_int>(4 * ints, [&](size_t i) {
              return (i <= 2 * ints ? 1 : 0) + (i >= ints && i < 3 * ints ? 10 : 0) + 100;
            }));
  EXPECT_EQ(read<cl_int>(high).front(), 111);
  EXPECT_EQ(info<size_t>(clGetMemObjectInfo, high, CL_MEM_OFFSET), step);
  EXPECT_EQ(info<cl_mem>(clGetMemObjectInfo, high, CL_MEM_ASSOCIATED_MEMOBJECT), whole);
}

TEST_F(Buffers, MapsShowTheLatestDataAndKeepWhatIsNotWritten) {
  const Memory memory = buffer<cl_int>({0, 1, 2, 3, 4, 5});
  const Kernel add = adder();
  run(add, {6}, memory, 10);
  cl_int* const kept = map(memory, CL_MAP_WRITE, 1, 2);
  cl_int* const replaced = map(memory, CL_MAP_WRITE_INVALIDATE_REGION, 4, 1);
  EXPECT_EQ(info<cl_uint>(clGetMemObjectInfo, memory, CL_MEM_MAP_COUNT), 2U);
  kept[1] = -kept[1];
  replaced[0] = 0;
  unmap(memory, kept);
  unmap(memory, replaced);
  run(add, {6}, memory, 100);
  EXPECT_THAT(read<cl_int>(memory), ElementsAre(110, 111, 88, 113, 100, 115));
}

TEST_F(Buffers, AHostPointerNeedsOnlyItsElementsAlignmentAndIsWhatMapsReturn) {
  alignas(64) cl_int host[102] = {};
  const Memory memory = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 100 * sizeof(cl_int), host + 1, Checked());
  run(adder(), {100}, memory, 7);
  cl_int* const mapped = map(memory, CL_MAP_READ, 10, 90);
  EXPECT_EQ(mapped, host + 11);
  EXPECT_THAT(std::vector(mapped, mapped + 90), testing::Each(7));
  EXPECT_EQ(host[0] | host[101], 0);
  unmap(memory, mapped);
  check(clFinish(queue));
}

TEST_F(Buffers, MigrationKeepsTheContents) {
  const Memory memory = buffer<cl_int>({1, 2});
  const Kernel add = adder();
  for (const cl_mem_migration_flags flags : {0U, unsigned{CL_MIGRATE_MEM_OBJECT_HOST}}) {
    check(clEnqueueMigrateMemObjects(queue, 1, memory.list(), flags, 0, nullptr, nullptr));
    run(add, {2}, memory, 10);
  }
  EXPECT_THAT(read<cl_int>(memory), ElementsAre(21, 22));
}

TEST_F(Buffers, DestructorCallbacksWaitForCommandsAndComeLatestFirstAndChildFirst) {
  static std::atomic<int> order;
  order = 0;
  const auto watch = [](cl_mem memory, std::intptr_t digit) {
    const auto note = [](cl_mem, void* data) {
      order = order * 10 + static_cast<int>(reinterpret_cast<std::intptr_t>(data));
    };
    check(clSetMemObjectDestructorCallback(memory, note, reinterpret_cast<void*>(digit)));
  };
  const Event gate = user_event();
  cl_int value = 0;
  {
    const Memory parent = buffer<cl_int>({42}), child = sub_buffer(parent, 0, sizeof value);
    check(clEnqueueReadBuffer(queue, child, CL_FALSE, 0, sizeof value, &value, 1, gate.list(), nullptr));
    watch(parent, 3);
    watch(parent, 2);
    watch(child, 1);
  }
  EXPECT_EQ(order, 0);
  complete(gate);
  check(clFinish(queue));
  EXPECT_EQ(value, 42);
  EXPECT_TRUE(eventually([] { return order > 99; }));
  EXPECT_EQ(order, 123);
}

TEST_F(Buffers, BeingAKernelsArgumentDoesNotKeepABufferAlive) {
  static std::atomic<bool> destroyed;
  destroyed = false;
  const Kernel add = adder();
  Memory memory = zeros<cl_int>(1);
  check(clSetMemObjectDestructorCallback(memory, [](cl_mem, void*) { destroyed = true; }, nullptr));
  run(add, {1}, memory, 1);
  check(clFinish(queue));
  memory = nullptr;
  EXPECT_TRUE(eventually([] { return destroyed.load(); }));
}

}  // namespace
}  // namespace heddle::conformance
