// What OpenCL 3.1 adds to the API and the compiler. Its built-in functions are tested with their families.
#include <array>

#include "conformance/harness/harness.h"
// After the harness, which chooses the version of the API.
#include <CL/cl_ext.h>

namespace heddle::conformance {
namespace {

using testing::ElementsAre;

class Version31 : public Fixture {
 public:
  void SetUp() override {
    if (device_info<cl_version>(CL_DEVICE_NUMERIC_VERSION) < CL_MAKE_VERSION(3, 1, 0))
      GTEST_SKIP() << "the device is older than OpenCL 3.1";
  }
};

TEST_F(Version31, ItsLanguageHasItsOwnNumber) {
  const Memory out = zeros<cl_int>(3);
  const std::string source =
      "kernel void k(global int* v) { v[0] = __OPENCL_C_VERSION__; v[1] = CL_VERSION_3_1; v[2] = __OPENCL_VERSION__; }";
  run(kernel(source, "-Werror -cl-std=CL3.1"), {1}, out);
  EXPECT_THAT(read<cl_int>(out), ElementsAre(310, 310, 310));
  run(kernel(source, "-cl-std=CL3.1 -cl-std=CL3.0"), {1}, out);
  EXPECT_THAT(read<cl_int>(out), ElementsAre(300, 310, 310));
}

TEST_F(Version31, ALocalArgumentMayHaveNoBytes) {
  const Memory out = zeros<cl_int>(1);
  run(kernel("kernel void k(local int* none, local int* one, global int* v) { *one = 4; barrier(1); *v = *v ? *none : "
             "*one; }"),
      {1}, LocalBytes{0}, LocalBytes{4}, out);
  EXPECT_THAT(read<cl_int>(out), ElementsAre(4));
}

TEST_F(Version31, TheSuggestedLocalSizeIsWhatALaunchGets) {
  const auto suggest = reinterpret_cast<clGetKernelSuggestedLocalWorkSizeKHR_fn>(
      clGetExtensionFunctionAddressForPlatform(platform(), "clGetKernelSuggestedLocalWorkSizeKHR"));
  const Kernel k = kernel(
      "kernel void k(global ulong* v) { if (get_global_id(0) + get_global_id(1) == 0) v[0] = get_local_size(0), v[1] = "
      "get_local_size(1); }");
  const size_t global[] = {600, 21}, none[] = {4, 0};
  std::array<size_t, 2> local{};
  EXPECT_EQ(suggest(queue, k, 2, nullptr, global, local.data()), CL_INVALID_KERNEL_ARGS);
  const Memory out = zeros<cl_ulong>(2);
  run(k, {600, 21}, out);
  check(suggest(queue, k, 2, nullptr, global, local.data()));
  EXPECT_THAT(read<cl_ulong>(out), ElementsAre(local[0], local[1]));
  EXPECT_EQ(suggest(queue, k, 2, nullptr, none, local.data()), CL_INVALID_GLOBAL_WORK_SIZE);
  EXPECT_EQ(suggest(queue, k, 4, nullptr, global, local.data()), CL_INVALID_WORK_DIMENSION);
  EXPECT_EQ(suggest(queue, k, 2, nullptr, global, nullptr), CL_INVALID_VALUE);
}

TEST_F(Version31, TheDeviceAndTheDriverHaveUuids) {
  for (const cl_device_info name : std::array<cl_device_info, 2>{CL_DEVICE_UUID_KHR, CL_DRIVER_UUID_KHR})
    EXPECT_THAT(info_list<cl_uchar>(clGetDeviceInfo, device(), name),
                testing::AllOf(testing::SizeIs(CL_UUID_SIZE_KHR), testing::Contains(testing::Ne(0))));
}

TEST_F(Version31, AtomicsOfDifferentScopesSynchronise) {
  SKIP_WITHOUT("__opencl_c_atomic_order_acq_rel");
  SKIP_WITHOUT("__opencl_c_atomic_scope_device");
  const Memory notes = zeros<cl_int>(64), count = zeros<cl_int>(1), sum = zeros<cl_int>(1);
  run(kernel(R"(kernel void k(global int* notes, global atomic_int* count, global int* sum) {
                  notes[get_global_id(0)] = get_global_id(0);
                  if (atomic_fetch_add_explicit(count, 1, memory_order_release, memory_scope_work_group) != 63) return;
                  atomic_load_explicit(count, memory_order_acquire, memory_scope_device);
                  for (int i = 0; i < 64; ++i) *sum += notes[i];
                })",
             "-cl-std=CL3.1"),
      Range({64}, {64}), notes, count, sum);
  EXPECT_THAT(read<cl_int>(sum), ElementsAre(63 * 64 / 2));
}

}  // namespace
}  // namespace heddle::conformance
