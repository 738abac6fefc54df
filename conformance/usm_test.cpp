// cl_intel_unified_shared_memory.
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <future>
#include <string_view>
#include <type_traits>

#include "conformance/harness/harness.h"
// After the harness, which chooses the version of the API.
#include <CL/cl_ext.h>

#include "heddle/cl_ext_heddle.h"

namespace heddle::conformance {
namespace {

using testing::Each;
using testing::ElementsAre;

#define USM_CALL(name) reinterpret_cast<decltype(&(name))>(clGetExtensionFunctionAddressForPlatform(platform(), #name))

using UsmType = cl_unified_shared_memory_type_intel;
constexpr UsmType host_usm = CL_MEM_TYPE_HOST_INTEL, device_usm = CL_MEM_TYPE_DEVICE_INTEL,
                  shared_usm = CL_MEM_TYPE_SHARED_INTEL;

// Sets a pointer as USM, and anything else as a value.
template <class T>
void set_usm_argument(cl_kernel kernel, cl_uint index, const T& value) {
  if constexpr (std::is_pointer_v<T>)
    check(USM_CALL(clSetKernelArgMemPointerINTEL)(kernel, index, value));
  else
    set_argument(kernel, index, value);
}

class Usm : public Fixture {
 public:
  void SetUp() override { SKIP_WITHOUT("cl_intel_unified_shared_memory"); }
  void TearDown() override {
    for (void* allocation : allocations_) check(USM_CALL(clMemBlockingFreeINTEL)(context, allocation));
  }

  void* try_allocate(UsmType type, size_t bytes, cl_int* status, cl_uint alignment = 0,
                     const cl_mem_properties_intel* properties = nullptr) const {
    if (type == host_usm) return USM_CALL(clHostMemAllocINTEL)(context, properties, bytes, alignment, status);
    const auto call = type == device_usm ? USM_CALL(clDeviceMemAllocINTEL) : USM_CALL(clSharedMemAllocINTEL);
    return call(context, device(), properties, bytes, alignment, status);
  }

  template <class T>
  T* holding(UsmType type, const std::vector<T>& values) {
    void* start = allocations_.emplace_back(try_allocate(type, values.size() * sizeof(T), Checked()));
    copy(start, static_cast<const void*>(values.data()), values.size() * sizeof(T));
    return static_cast<T*>(start);
  }
  cl_int* ints(UsmType type, const std::vector<cl_int>& values) { return holding(type, values); }

  void copy(void* to, const void* from, size_t bytes) const {
    check(USM_CALL(clEnqueueMemcpyINTEL)(queue, CL_TRUE, to, from, bytes, 0, nullptr, nullptr));
  }
  std::vector<cl_int> values_at(const cl_int* start, size_t count) const {
    std::vector<cl_int> values(count);
    copy(values.data(), start, count * sizeof(cl_int));
    return values;
  }

  // With the flags that SYCL sets on every kernel.
  template <class... Arguments>
  Kernel kernel_on(const std::string& source, const Arguments&... arguments) const {
    Kernel made = kernel(source, "-cl-std=CL3.0");
    const cl_bool yes = CL_TRUE;
    for (const int flag :
         {CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
          CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL})
      check(clSetKernelExecInfo(made, as_key(flag), sizeof yes, &yes));
    cl_uint index = 0;
    (set_usm_argument(made, index++, arguments), ...);
    return made;
  }
  Kernel doubler(cl_int* values) const {
    return kernel_on("kernel void k(global int* v) { v[get_global_id(0)] *= 2; }", values);
  }

  template <class T>
  T about(const void* pointer, cl_mem_info_intel name) const {
    return info<T>(USM_CALL(clGetMemAllocInfoINTEL), context.get(), pointer, name);
  }

  // Whether a blocking free waits for the event, which needs the gate.
  bool free_waits(void* pointer, cl_event gate, cl_event event) {
    std::erase(allocations_, pointer);
    std::future freed = std::async(std::launch::async, [&] {
      check(USM_CALL(clMemBlockingFreeINTEL)(context, pointer));
      return status_of(event);
    });
    freed.wait_for(std::chrono::milliseconds(20));
    complete(gate);
    return freed.get() == CL_COMPLETE;
  }

 private:
  std::vector<void*> allocations_;
};

class EachUsm : public Usm, public testing::WithParamInterface<UsmType> {};
INSTANTIATE_TEST_SUITE_P(Types, EachUsm, testing::Values(host_usm, device_usm, shared_usm));

TEST_P(EachUsm, FillsKernelsAndCopiesSeeOneAnother) {
  cl_int* const values = ints(GetParam(), {1, 1, 1, 1, 1});
  cl_int* const other = ints(device_usm, {0, 0, 0, 0, 0});
  const cl_int three = 3;
  Event fill, moved;
  check(USM_CALL(clEnqueueMemFillINTEL)(queue, values + 1, &three, sizeof three, 3 * sizeof three, 0, nullptr,
                                        fill.out()));
  launch(queue, doubler(values + 2), {3});
  check(USM_CALL(clEnqueueMemcpyINTEL)(queue, CL_FALSE, other, values, 5 * sizeof three, 0, nullptr, moved.out()));
  launch(queue, doubler(other), {1});
  copy(values, other, sizeof three);
  launch(queue, doubler(values), {2});
  EXPECT_THAT(values_at(other, 5), ElementsAre(2, 3, 6, 6, 2));
  EXPECT_THAT(values_at(values, 5), ElementsAre(4, 6, 6, 6, 2));
  EXPECT_EQ(info<cl_command_type>(clGetEventInfo, fill.get(), CL_EVENT_COMMAND_TYPE), CL_COMMAND_MEMFILL_INTEL);
  EXPECT_EQ(info<cl_command_type>(clGetEventInfo, moved.get(), CL_EVENT_COMMAND_TYPE), CL_COMMAND_MEMCPY_INTEL);
}

TEST_P(EachUsm, AnyPointerIntoItFindsIt) {
  cl_int* const values = ints(GetParam(), {1, 2, 3});
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(values) % sizeof(cl_long16), 0U);
  for (const cl_int* inside : {values, values + 2}) {
    EXPECT_EQ(about<UsmType>(inside, CL_MEM_ALLOC_TYPE_INTEL), GetParam());
    EXPECT_EQ(about<void*>(inside, CL_MEM_ALLOC_BASE_PTR_INTEL), values);
    EXPECT_EQ(about<size_t>(inside, CL_MEM_ALLOC_SIZE_INTEL), 12U);
    EXPECT_EQ(about<cl_device_id>(inside, CL_MEM_ALLOC_DEVICE_INTEL), GetParam() == host_usm ? nullptr : device());
    EXPECT_EQ(about<cl_mem_alloc_flags_intel>(inside, CL_MEM_ALLOC_FLAGS_INTEL), 0U);
  }
  EXPECT_EQ(about<UsmType>(values + 3, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_UNKNOWN_INTEL);
}

TEST_P(EachUsm, OnHeddleItIsAlignedToAnyPowerOfTwo) {
  SKIP_WITHOUT(CL_HEDDLE_WORKER_QUERY_EXTENSION_NAME);
  constexpr cl_uint alignment = 1 << 16;
  auto* const values = static_cast<cl_int*>(try_allocate(GetParam(), 8, Checked(), alignment));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(values) % alignment, 0U);
  EXPECT_EQ(about<void*>(values + 1, CL_MEM_ALLOC_BASE_PTR_INTEL), values);
  launch(queue, kernel_on("kernel void k(global int* v) { v[0] = 3 + ((ulong)v & 0xFFFF), v[1] = 4; }", values), {1});
  launch(queue, doubler(values), {2});
  EXPECT_THAT(values_at(values, 2), ElementsAre(6, 8));
  const Event gate = user_event();
  EXPECT_TRUE(free_waits(values, gate, launch(queue, doubler(values), {1}, {gate})));
}

TEST_P(EachUsm, HintsChangeNothing) {
  cl_int* const values = ints(GetParam(), {1, 2});
  for (const cl_mem_migration_flags flags : {0U, unsigned{CL_MIGRATE_MEM_OBJECT_HOST}}) {
    launch(queue, doubler(values), {2});
    check(USM_CALL(clEnqueueMigrateMemINTEL)(queue, values + 1, sizeof(cl_int), flags, 0, nullptr, nullptr));
    check(USM_CALL(clEnqueueMemAdviseINTEL)(queue, values, sizeof(cl_int), 0, 0, nullptr, nullptr));
  }
  EXPECT_THAT(values_at(values, 2), ElementsAre(4, 8));
  EXPECT_EQ(USM_CALL(clEnqueueMigrateMemINTEL)(queue, values, 4, 1 << 9, 0, nullptr, nullptr), CL_INVALID_VALUE);
}

TEST_P(EachUsm, EventsMarkersAndBarriersOrderAQueueThatIsOutOfOrder) {
  constexpr size_t count = 1 << 12;
  cl_int* const values = ints(GetParam(), std::vector<cl_int>(count, 1));
  const Kernel twice = doubler(values);
  const Kernel add = kernel_on("kernel void k(global int* v) { v[get_global_id(0)] += 3; }", values);
  const Queue loose = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const Event gate = user_event();
  launch(loose, twice, {count}, {launch(loose, add, {count}, {gate})});
  launch(loose, add, {count}, {marker(loose)});
  barrier(loose);
  const Event last = launch(loose, twice, {count});
  complete(gate);
  wait(last);
  EXPECT_THAT(values_at(values, count), Each(22));
}

TEST_P(EachUsm, AKernelFollowsPointersThatItLoads) {
  cl_int* const first = ints(GetParam(), {1, 2});
  cl_int* const second = ints(GetParam(), {10});
  cl_int** const table = holding<cl_int*>(GetParam(), {first + 1, second});
  launch(queue, doubler(first), {2});
  launch(queue, kernel_on("kernel void k(global int* global* t) { *t[1] += *t[0]; }", table), {1});
  launch(queue, doubler(second), {1});
  EXPECT_THAT(values_at(second, 1), ElementsAre(28));
}

TEST_P(EachUsm, ABlockingFreeWaitsForTheCommandsThatUseIt) {
  cl_int* const values = ints(GetParam(), {1});
  const Event gate = user_event();
  EXPECT_TRUE(free_waits(values, gate, launch(queue, doubler(values), {1}, {gate})));
  EXPECT_EQ(about<UsmType>(values, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_UNKNOWN_INTEL);
}

TEST_P(EachUsm, BadRequestsAreRefused) {
  const auto status_for = [&](size_t bytes, cl_uint alignment, std::vector<cl_mem_properties_intel> properties) {
    cl_int status = CL_SUCCESS;
    properties.push_back(0);
    check(USM_CALL(clMemFreeINTEL)(context, try_allocate(GetParam(), bytes, &status, alignment, properties.data())));
    return status;
  };
  constexpr cl_mem_properties_intel flags = CL_MEM_ALLOC_FLAGS_INTEL,
                                    on_host = CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL,
                                    on_device = CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL;
  EXPECT_EQ(status_for(1, 128, {}), CL_SUCCESS);
  EXPECT_EQ(status_for(0, 0, {}), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(status_for(device_info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) + 1, 0, {}), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(status_for(8, 3, {}), CL_INVALID_VALUE);
  EXPECT_EQ(status_for(8, 0, {0x1234, 0}), CL_INVALID_PROPERTY);
  EXPECT_EQ(status_for(8, 0, {flags, 0, flags, 0}), CL_INVALID_PROPERTY);
  EXPECT_EQ(status_for(8, 0, {flags, on_host | on_device}), CL_INVALID_PROPERTY);
  EXPECT_EQ(status_for(8, 0, {flags, on_host}), GetParam() == shared_usm ? CL_SUCCESS : CL_INVALID_PROPERTY);

  cl_int* const values = ints(GetParam(), {1, 2, 3});
  EXPECT_EQ(USM_CALL(clMemFreeINTEL)(context, values + 1), CL_INVALID_VALUE);
  EXPECT_EQ(USM_CALL(clEnqueueMemcpyINTEL)(queue, CL_TRUE, values, values + 1, 8, 0, nullptr, nullptr),
            CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(USM_CALL(clEnqueueMemcpyINTEL)(queue, CL_TRUE, values, nullptr, 8, 0, nullptr, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(USM_CALL(clEnqueueMemFillINTEL)(queue, values + 1, values, 8, 8, 0, nullptr, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(USM_CALL(clSetKernelArgMemPointerINTEL)(kernel("kernel void k(long n) {}"), 0, values),
            CL_INVALID_ARG_VALUE);
}

TEST_F(Usm, OtherMemoryIsOfUnknownType) {
  const cl_int on_stack = 0;
  void* const svm = clSVMAlloc(context, CL_MEM_READ_WRITE, 8, 0);
  for (const void* foreign : std::array<const void*, 2>{&on_stack, svm}) {
    EXPECT_EQ(about<UsmType>(foreign, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_UNKNOWN_INTEL);
    EXPECT_EQ(about<void*>(foreign, CL_MEM_ALLOC_BASE_PTR_INTEL), nullptr);
    EXPECT_EQ(about<size_t>(foreign, CL_MEM_ALLOC_SIZE_INTEL), 0U);
    EXPECT_EQ(about<cl_device_id>(foreign, CL_MEM_ALLOC_DEVICE_INTEL), nullptr);
  }
  EXPECT_EQ(USM_CALL(clMemFreeINTEL)(context, svm), CL_INVALID_VALUE);
  clSVMFree(context, svm);
}

TEST_F(Usm, SharedMemoryKeepsItsFlagsAndNeedsNoDevice) {
  constexpr cl_mem_alloc_flags_intel flags = CL_MEM_ALLOC_WRITE_COMBINED_INTEL;
  const cl_mem_properties_intel properties[] = {CL_MEM_ALLOC_FLAGS_INTEL, flags, 0};
  void* const start = USM_CALL(clSharedMemAllocINTEL)(context, nullptr, properties, 8, 0, Checked());
  EXPECT_EQ(about<cl_mem_alloc_flags_intel>(start, CL_MEM_ALLOC_FLAGS_INTEL), flags);
  EXPECT_EQ(about<cl_device_id>(start, CL_MEM_ALLOC_DEVICE_INTEL), nullptr);
  check(USM_CALL(clMemFreeINTEL)(context, start));
  EXPECT_EQ(error_of(USM_CALL(clDeviceMemAllocINTEL), context, nullptr, nullptr, 8, 0), CL_INVALID_DEVICE);
}

TEST_F(Usm, TheHostUsesItsOwnAndSharedMemoryWithNoMap) {
  constexpr size_t count = 1 << 17;
  for (const UsmType type : {host_usm, shared_usm, device_usm}) {
    if (type == device_usm && device_info<cl_device_type>(CL_DEVICE_TYPE) != CL_DEVICE_TYPE_CPU) continue;
    cl_int* const values = ints(type, std::vector<cl_int>(count, 1));
    const Kernel twice = doubler(values);
    for (int turn = 1; turn < 4; ++turn) {
      values[count - 1] = turn;
      wait(launch(queue, twice, {count}));
      EXPECT_EQ(values[0], 1 << turn);
      EXPECT_EQ(values[count - 1], 2 * turn);
    }
  }
}

TEST_F(Usm, TheHostAndAKernelTalkThroughSharedMemory) {
  if ((device_info<cl_bitfield>(CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL) &
       CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL) == 0)
    GTEST_SKIP() << "the device lacks concurrent atomic access";
  cl_int* const shared = ints(shared_usm, {0});
  const std::atomic_ref turn(*shared);
  launch(queue,
         kernel_on("kernel void k(global int* t) { atomic_xchg(t, 1); while (atomic_or(t, 0) != 2) {} }", shared), {1});
  check(clFlush(queue));
  EXPECT_TRUE(eventually([&] { return turn == 1; }));
  turn = 2;
}

TEST_F(Usm, AKernelTakesTheProgramsOwnMemory) {
  if (device_info<cl_bitfield>(CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL) == 0)
    GTEST_SKIP() << "the device lacks shared system memory";
  std::vector<cl_int> values{1, 2};
  wait(launch(queue, doubler(values.data()), {2}));
  EXPECT_THAT(values, ElementsAre(2, 4));
}

TEST_F(Usm, ABlockingFreeWaitsForAKernelThatMayFollowAPointerToIt) {
  cl_int* const target = ints(device_usm, {1});
  const Kernel follow =
      kernel_on("kernel void k(global int* global* t) { ++**t; }", holding<cl_int*>(host_usm, {target}));
  const Event gate = user_event();
  EXPECT_TRUE(free_waits(target, gate, launch(queue, follow, {1}, {gate})));
}

TEST_F(Usm, OnHeddleABlockingFreeWaitsForNoOtherKernel) {
  SKIP_WITHOUT(CL_HEDDLE_WORKER_QUERY_EXTENSION_NAME);
  void* const unused = try_allocate(device_usm, 4, Checked());
  const Event gate = user_event();
  launch(queue, doubler(ints(device_usm, {1})), {1}, {gate});
  const std::future freed = std::async(std::launch::async, USM_CALL(clMemBlockingFreeINTEL), context.get(), unused);
  EXPECT_EQ(freed.wait_for(std::chrono::seconds(10)), std::future_status::ready);
  complete(gate);
}

// How SYCL passes what a kernel has captured.
struct Captures {
  cl_int* to;
  cl_int steps[4];
  const cl_int* from;
};
constexpr const char* captures_type = "typedef struct { global int* to; int steps[4]; const global int* from; } C;";

TEST_P(EachUsm, AKernelTakesPointersInAStruct) {
  cl_int* const first = ints(GetParam(), {1, 2, 3});
  cl_int* const second = ints(device_usm, {10, 20});
  for (const char* body :
       {"c.to[i] += c.from[i - 1] + c.steps[1 - i];", "C own = c; step(&own, i);",
        "global int* both[] = {c.to, (global int*)c.from}; both[i > 5][i] += both[i < 5][i - 1] + 6 - i;",
        "const ulong* words = (const ulong*)&c; ((global int*)words[i / 8])[i] += c.from[i - 1] + 6 - i;"}) {
    const Kernel k =
        kernel_on(fmt::format("{} void step(C* c, int i) {{ c->to[i] += c->from[i - 1] + c->steps[1 - i]; }}"
                              "kernel void k(C c) {{ const int i = get_global_id(0); {} }}",
                              captures_type, body),
                  Captures{second, {5, 6}, first + 2});
    EXPECT_EQ(info<cl_uint>(clGetKernelInfo, k.get(), CL_KERNEL_NUM_ARGS), 1U);
    launch(queue, doubler(first), {3});
    launch(queue, k, {2});
  }
  EXPECT_THAT(values_at(second, 2), ElementsAre(10 + 2 * 30 + 4 * 6, 20 + 3 * 30 + 4 * 5));
}

// Where a device of Heddle's is one GPU, which it leaves only if it must.
class UsmOnAGpu : public Usm {
 public:
  void SetUp() override {
    SKIP_WITHOUT(CL_HEDDLE_WORKER_QUERY_EXTENSION_NAME);
    const char* const devices = std::getenv("HEDDLE_DEVICES");
    if (!devices || std::string_view(devices) != "cuda") GTEST_SKIP() << "HEDDLE_DEVICES is not cuda";
  }

  bool runs_on_gpu(cl_kernel kernel, size_t items) const {
    const Event event = launch(queue, kernel, {items});
    wait(event);
    return info_text(clGetEventInfo, event.get(), CL_EVENT_WORKER_NAME_HEDDLE).starts_with("cuda");
  }
};

TEST_F(UsmOnAGpu, RunAKernelWhosePointersAreInAStructOrAtAnEnd) {
  cl_int* const from = ints(device_usm, {1, 2});
  cl_int* const to = ints(device_usm, {0, 0, 0});
  const Kernel k =
      kernel_on(fmt::format("{} int at(const C* c, int i) {{ return c->from[i - 2] * c->steps[i]; }}"
                            "kernel void k(C c) {{ C own = c; int i = get_global_id(0); own.to[i] = at(&own, i); }}",
                            captures_type),
                Captures{to + 1, {5, 6}, from + 2});
  EXPECT_TRUE(runs_on_gpu(k, 2));
  EXPECT_THAT(values_at(to, 3), ElementsAre(0, 5, 12));
}

TEST_F(UsmOnAGpu, TakeSharedMemoryAfreshAndBringBackOnlyWhatIsWritten) {
  cl_int* const values = ints(shared_usm, {1, 2, 3, 4});
  const Kernel twice = doubler(values + 1);
  EXPECT_TRUE(runs_on_gpu(twice, 2));
  values[1] = 50;
  EXPECT_TRUE(runs_on_gpu(twice, 2));
  EXPECT_THAT(std::vector(values, values + 4), ElementsAre(1, 100, 12, 4));
  // The program may be writing the elements between.
  EXPECT_FALSE(runs_on_gpu(kernel_on("kernel void k(global int* v) { v[2 * get_global_id(0)] = 7; }", values), 2));
  EXPECT_THAT(std::vector(values, values + 4), ElementsAre(7, 100, 7, 4));
}

TEST_P(EachUsm, ChainsOverPartsOfAllocationsGiveTheResultsOfTheirOrder) {
  constexpr size_t count = 1 << 16;
  std::vector<cl_int> expected = tabulate<cl_int>(3 * count, [](size_t i) { return i % 1000; });
  cl_int* const values = ints(GetParam(), expected);
  const Kernel k = kernel_on(
      "kernel void k(global int* to, global int* end) { const long i = get_global_id(0); to[i] += end[-1 - i]; }");
  for (size_t turn = 0; turn < 6; ++turn) {
    const size_t to = turn % 3 * count, end = (turn + 2) % 3 * count + count;
    set_usm_argument(k, 0, values + to);
    set_usm_argument(k, 1, values + end);
    launch(queue, k, {count});
    for (size_t i = 0; i < count; ++i) expected[to + i] += expected[end - 1 - i];
  }
  EXPECT_TRUE(values_at(values, 3 * count) == expected);
}

#undef USM_CALL

}  // namespace
}  // namespace heddle::conformance
