// Shared virtual memory.
#include <atomic>

#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using testing::ElementsAre;

class Svm : public Fixture {
 public:
  static bool has(cl_device_svm_capabilities wanted) {
    return (device_info<cl_device_svm_capabilities>(CL_DEVICE_SVM_CAPABILITIES) & wanted) == wanted;
  }
  void SetUp() override {
    if (!has(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)) GTEST_SKIP() << "the device lacks SVM";
  }
  void TearDown() override {
    check(clFinish(queue));
    for (void* allocation : allocations_) clSVMFree(context, allocation);
  }

  template <class T>
  T* allocate(size_t count, cl_svm_mem_flags flags = 0) {
    allocations_.push_back(clSVMAlloc(context, CL_MEM_READ_WRITE | flags, count * sizeof(T), 0));
    check(allocations_.back() ? CL_SUCCESS : CL_OUT_OF_RESOURCES);
    return static_cast<T*>(allocations_.back());
  }
  void copy(void* to, const void* from, size_t bytes) const {
    check(clEnqueueSVMMemcpy(queue, CL_TRUE, to, from, bytes, 0, nullptr, nullptr));
  }
  void run_on(cl_kernel kernel, size_t items, void* pointer) const {
    check(clSetKernelArgSVMPointer(kernel, 0, pointer));
    launch(queue, kernel, {items});
  }
  Kernel doubler() const { return kernel("kernel void k(global int* v) { v[get_global_id(0)] *= 2; }"); }

 private:
  std::vector<void*> allocations_;
};

TEST_F(Svm, FillsKernelsMapsAndCopiesSeeOneAnother) {
  auto* const values = allocate<cl_int>(4);
  const cl_int three = 3;
  check(clEnqueueSVMMemFill(queue, values, &three, sizeof three, 4 * sizeof three, 0, nullptr, nullptr));
  run_on(doubler(), 2, values + 1);
  check(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, values, 4 * sizeof three, 0, nullptr, nullptr));
  values[0] = values[1] + 1;
  check(clEnqueueSVMUnmap(queue, values, 0, nullptr, nullptr));
  cl_int host[4] = {};
  copy(host, values, sizeof host);
  EXPECT_THAT(host, ElementsAre(7, 6, 6, 3));
}

TEST_F(Svm, AKernelFollowsPointersThatTheHostStored) {
  auto* const target = allocate<cl_int>(1);
  auto* const holder = allocate<cl_int*>(1);
  cl_int value = 20;
  copy(target, &value, sizeof value);
  copy(static_cast<void*>(holder), static_cast<const void*>(&target), sizeof target);
  const Kernel k =
      kernel("typedef struct { global int* p; } link; kernel void k(global link* l) { *l->p += 1; }", "-cl-std=CL3.0");
  check(clSetKernelExecInfo(k, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof target, static_cast<const void*>(&target)));
  run_on(k, 1, static_cast<void*>(holder));
  copy(&value, target, sizeof value);
  EXPECT_EQ(value, 21);
}

TEST_F(Svm, APointerThatIsFollowedFindsWhatAnEarlierKernelWroteThere) {
  constexpr size_t count = 256;
  auto* const target = allocate<cl_int>(count);
  auto* const holder = allocate<cl_int*>(1);
  std::vector<cl_int> values(count, 5);
  copy(target, values.data(), count * sizeof(cl_int));
  copy(static_cast<void*>(holder), static_cast<const void*>(&target), sizeof target);
  const Kernel twice = doubler();
  const Kernel add =
      kernel("typedef struct { global int* p; } link; kernel void k(global link* l) { l->p[get_global_id(0)] += 1; }",
             "-cl-std=CL3.0");
  check(clSetKernelExecInfo(add, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof target, static_cast<const void*>(&target)));
  for (int round = 0; round < 2; ++round) {
    run_on(twice, count, target);
    run_on(add, count, static_cast<void*>(holder));
  }
  copy(values.data(), target, count * sizeof(cl_int));
  EXPECT_THAT(values, testing::Each(23));
}

TEST_F(Svm, AKernelMayIndexBackFromItsArgument) {
  auto* const values = allocate<cl_int>(1024);
  const cl_int one = 1;
  check(clEnqueueSVMMemFill(queue, values, &one, sizeof one, 1024 * sizeof one, 0, nullptr, nullptr));
  run_on(kernel("kernel void k(global int* v) { int i = get_global_id(0); v[-1 - i] += v[i] + i; }"), 512,
         values + 512);
  std::vector<cl_int> host(1024);
  copy(host.data(), values, host.size() * sizeof one);
  for (size_t i = 0; i < 512; ++i) ASSERT_EQ(host[511 - i], 2 + i);
}

TEST_F(Svm, AKernelSeesTheAddressThatTheHostDoes) {
  auto* const value = allocate<cl_int>(1);
  const Kernel k = kernel("kernel void k(global int* v, ulong address) { *v = (ulong)v == address ? 1 : 2; }");
  const auto address = static_cast<cl_ulong>(reinterpret_cast<std::uintptr_t>(value));
  check(clSetKernelArg(k, 1, sizeof address, &address));
  run_on(k, 1, value);
  cl_int result = 0;
  copy(&result, value, sizeof result);
  EXPECT_EQ(result, 1);
}

TEST_F(Svm, AMappedAllocationMayBeTheHostsSideOfAReadOrAWrite) {
  auto* const values = allocate<cl_int>(2);
  const cl_int initial[] = {1, 2};
  copy(values, initial, sizeof initial);
  const Kernel twice = doubler();
  run_on(twice, 2, values);
  const Memory memory = clCreateBuffer(context, 0, sizeof initial, nullptr, Checked());
  check(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, values, sizeof initial, 0, nullptr, nullptr));
  check(clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, sizeof initial, values, 0, nullptr, nullptr));
  run(twice, {2}, memory);
  check(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof initial, values, 0, nullptr, nullptr));
  EXPECT_THAT(std::vector(values, values + 2), ElementsAre(4, 8));
  check(clEnqueueSVMUnmap(queue, values, 0, nullptr, nullptr));
}

TEST_F(Svm, ABufferMadeOverAnAllocationSharesIt) {
  auto* const values = allocate<cl_int>(2);
  const cl_int initial[] = {1, 2};
  copy(values, initial, sizeof initial);
  const Memory memory = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof initial, values, Checked());
  EXPECT_TRUE(info<cl_bool>(clGetMemObjectInfo, memory, CL_MEM_USES_SVM_POINTER));
  const Kernel twice = doubler();
  run(twice, {2}, memory);
  run_on(twice, 1, values);
  EXPECT_THAT(read<cl_int>(memory), ElementsAre(4, 4));
}

TEST_F(Svm, FineGrainedMemoryNeedsNoMap) {
  if (!has(CL_DEVICE_SVM_FINE_GRAIN_BUFFER)) GTEST_SKIP();
  auto* const value = allocate<cl_int>(1, CL_MEM_SVM_FINE_GRAIN_BUFFER);
  *value = 4;
  run_on(doubler(), 1, value);
  check(clFinish(queue));
  EXPECT_EQ(*value, 8);
}

TEST_F(Svm, AKernelAndTheHostTalkThroughAtomics) {
  if (!has(CL_DEVICE_SVM_FINE_GRAIN_BUFFER | CL_DEVICE_SVM_ATOMICS)) GTEST_SKIP();
  SKIP_WITHOUT("__opencl_c_atomic_scope_all_devices");
  auto* const shared = allocate<cl_int>(1, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS);
  const std::atomic_ref turn(*shared);
  turn = 0;
  run_on(kernel(R"(kernel void k(global atomic_int* turn) {
           atomic_store_explicit(turn, 1, memory_order_relaxed, memory_scope_all_svm_devices);
           while (atomic_load_explicit(turn, memory_order_relaxed, memory_scope_all_svm_devices) != 2) {}
         })",
                "-cl-std=CL3.0"),
         1, shared);
  check(clFlush(queue));
  EXPECT_TRUE(eventually([&] { return turn == 1; }));
  turn = 2;
}

TEST_F(Svm, AKernelOnOnePartLeavesAnotherThatIsMappedAlone) {
  auto* const values = allocate<cl_int>(8);
  copy(values, std::array<cl_int, 8>{1, 1, 1, 1, 1, 1, 1, 1}.data(), 8 * sizeof(cl_int));
  const Event gate = user_event();
  check(clEnqueueBarrierWithWaitList(queue, 1, gate.list(), nullptr));
  run_on(doubler(), 4, values + 4);
  const Queue other = clCreateCommandQueueWithProperties(context, device(), nullptr, Checked());
  check(clEnqueueSVMMap(other, CL_TRUE, CL_MAP_WRITE, values, 4 * sizeof(cl_int), 0, nullptr, nullptr));
  complete(gate);
  check(clFinish(queue));
  values[0] = 42;
  run_on(kernel("kernel void k(global int* v) { v[0] += (ulong)v == 1; }"), 1, values + 4);
  check(clFinish(queue));
  check(clEnqueueSVMUnmap(other, values, 0, nullptr, nullptr));
  check(clFinish(other));
  std::array<cl_int, 8> result{};
  copy(result.data(), values, sizeof result);
  EXPECT_THAT(result, ElementsAre(42, 1, 1, 1, 2, 2, 2, 2));
}

TEST_F(Svm, APointerInAUnionIsFollowed) {
  auto* values = allocate<cl_int>(2);
  copy(values, std::array{1, 2}.data(), 2 * sizeof(cl_int));
  run_on(doubler(), 2, values);
  const Kernel follow = kernel(R"(
    typedef struct { union { ulong number; global int* pointer; } u; } Box;
    kernel void k(global int* v, Box box) { v[0] += box.u.pointer[1]; })");
  check(clSetKernelArg(follow, 1, sizeof(void*), static_cast<void*>(&values)));
  run_on(follow, 1, values);
  std::array<cl_int, 2> result{};
  copy(result.data(), values, sizeof result);
  EXPECT_THAT(result, ElementsAre(6, 4));
}

TEST_F(Svm, OnHeddleAKernelThatMayFollowPointersDoesNotHoldUpAMapOfOtherMemory) {
  SKIP_WITHOUT("cl_heddle_worker_query");
  void* other_memory = allocate<cl_int>(1);
  void* flag = allocate<cl_int>(1, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS);
  std::atomic<cl_int>& turn = *new (flag) std::atomic<cl_int>(0);
  const Kernel poll = kernel("kernel void k(volatile global int* flag) { while (*flag == 0) {} *flag = 2; }");
  check(clSetKernelExecInfo(poll, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof flag, static_cast<void*>(&flag)));
  run_on(poll, 1, flag);
  const Queue other = clCreateCommandQueueWithProperties(context, device(), nullptr, Checked());
  check(clEnqueueSVMMap(other, CL_TRUE, CL_MAP_WRITE, other_memory, sizeof(cl_int), 0, nullptr, nullptr));
  turn = 1;
  check(clFinish(queue));
  EXPECT_EQ(turn, 2);
}

TEST_F(Svm, OnHeddleItServesAsHostMemoryWithNoMap) {
  SKIP_WITHOUT("cl_heddle_worker_query");
  auto* values = allocate<cl_int>(1);
  const auto double_it = [&] {
    run_on(doubler(), 1, values);
    check(clFinish(queue));
  };
  const auto value_of = [&](cl_mem buffer) {
    cl_int value = 0;
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, nullptr, nullptr));
    check(clReleaseMemObject(buffer));
    return value;
  };
  copy(values, std::array{1}.data(), sizeof(cl_int));
  double_it();
  EXPECT_EQ(value_of(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(cl_int), values, Checked())), 2);
  double_it();
  cl_mem on_it = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof(cl_int), values, Checked());
  *values = 21;
  check(clEnqueueWriteBuffer(queue, on_it, CL_TRUE, 0, sizeof(cl_int), values, 0, nullptr, nullptr));
  double_it();
  check(clEnqueueNativeKernel(
      queue, [](void* given) { ++**static_cast<cl_int**>(given); }, static_cast<void*>(&values), sizeof(void*), 0,
      nullptr, nullptr, 0, nullptr, nullptr));
  EXPECT_EQ(value_of(on_it), 43);
}

TEST_F(Svm, AnEnqueuedFreeCallsItsCallbackInTurn) {
  void* pointer = allocate<cl_int>(1);
  std::atomic<void*> given = nullptr;
  const Event gate = user_event();
  const auto note = [](cl_command_queue, cl_uint, void** list, void* slot) {
    *static_cast<std::atomic<void*>*>(slot) = *list;
  };
  check(clEnqueueSVMFree(queue, 1, &pointer, note, static_cast<void*>(&given), 1, gate.list(), nullptr));
  EXPECT_EQ(given, nullptr);
  complete(gate);
  check(clFinish(queue));
  EXPECT_EQ(given, pointer);
}

TEST_F(Svm, OnHeddleAContextFreesItsMemoryOnlyAfterTheCommandsThatUseIt) {
  SKIP_WITHOUT("cl_heddle_worker_query");
  static std::atomic<bool> destroyed;
  destroyed = false;
  Context own = context_of({device()});
  check(clSetContextDestructorCallback(own, [](cl_context, void*) { destroyed = true; }, nullptr));
  Queue held = clCreateCommandQueueWithProperties(own, device(), nullptr, Checked());
  constexpr size_t bytes = 16 << 20;
  void* const memory = clSVMAlloc(own, CL_MEM_READ_WRITE, bytes, 0);
  std::vector<char> host(bytes);
  check(clEnqueueSVMMemFill(held, memory, "x", 1, bytes, 0, nullptr, nullptr));
  check(clEnqueueSVMMemcpy(held, CL_FALSE, host.data(), memory, bytes, 0, nullptr, nullptr));
  held = nullptr;
  own = nullptr;
  ASSERT_TRUE(eventually([] { return destroyed.load(); }));
  EXPECT_TRUE(host == std::vector(bytes, 'x'));
}

TEST_F(Svm, BadRequestsAreRefused) {
  EXPECT_EQ(clSVMAlloc(context, CL_MEM_READ_WRITE, 0, 0), nullptr);
  EXPECT_EQ(clSVMAlloc(context, CL_MEM_READ_WRITE, 8, 3), nullptr);
  EXPECT_EQ(clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_ATOMICS, 8, 0), nullptr);
  auto* const bytes = allocate<char>(16);
  EXPECT_EQ(clEnqueueSVMMemcpy(queue, CL_TRUE, bytes, bytes + 7, 8, 0, nullptr, nullptr), CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(clEnqueueSVMMemFill(queue, bytes + 1, "abc", 4, 4, 0, nullptr, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(error_of(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 17, bytes), CL_INVALID_BUFFER_SIZE);
}

}  // namespace
}  // namespace heddle::conformance
