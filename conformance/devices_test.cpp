// The platform, its devices and sub-devices, and contexts.
#include <atomic>
#include <sstream>

#include "conformance/harness/harness.h"
// After the harness, which chooses the version of the API.
#include <CL/cl_ext.h>

namespace heddle::conformance {
namespace {

using Devices = Fixture;
using testing::ElementsAre;

TEST_F(Devices, VersionsHaveTheSpecifiedFormAndAgreeWithTheNumericOnes) {
  const auto expect_version = [](const std::string& text, cl_version number) {
    EXPECT_THAT(text,
                testing::StartsWith(fmt::format("OpenCL {}.{} ", CL_VERSION_MAJOR(number), CL_VERSION_MINOR(number))));
  };
  expect_version(info_text(clGetPlatformInfo, platform(), CL_PLATFORM_VERSION),
                 info<cl_version>(clGetPlatformInfo, platform(), CL_PLATFORM_NUMERIC_VERSION));
  expect_version(info_text(clGetDeviceInfo, device(), CL_DEVICE_VERSION),
                 device_info<cl_version>(CL_DEVICE_NUMERIC_VERSION));
}

TEST_F(Devices, NvidiasQueriesAgreeWithKhronoss) {
  SKIP_WITHOUT("cl_nv_device_attribute_query");
  SKIP_WITHOUT("cl_khr_pci_bus_info");
  constexpr cl_device_info pci_bus_nv = 0x4008;
  EXPECT_EQ(device_info<cl_uint>(CL_DEVICE_WARP_SIZE_NV), 32);
  EXPECT_GT(device_info<cl_uint>(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV), 0);
  EXPECT_EQ(device_info<cl_uint>(pci_bus_nv),
            device_info<cl_device_pci_bus_info_khr>(CL_DEVICE_PCI_BUS_INFO_KHR).pci_bus);
}

TEST_F(Devices, BothListsOfExtensionsAgree) {
  std::istringstream words(info_text(clGetDeviceInfo, device(), CL_DEVICE_EXTENSIONS));
  std::vector<std::string> versioned;
  for (const auto& entry : info_list<cl_name_version>(clGetDeviceInfo, device(), CL_DEVICE_EXTENSIONS_WITH_VERSION))
    versioned.emplace_back(entry.name);
  EXPECT_THAT(std::vector<std::string>(std::istream_iterator<std::string>(words), {}),
              testing::UnorderedElementsAreArray(versioned));
}

TEST_F(Devices, QueriesAgreeWithTheLanguageFeatures) {
  const auto is_set = [](cl_device_info name) { return device_info<cl_uint>(name) != 0; };
  EXPECT_EQ(is_set(CL_DEVICE_IMAGE_SUPPORT), supports("__opencl_c_images"));
  EXPECT_EQ(is_set(CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS), supports("__opencl_c_read_write_images"));
  EXPECT_EQ(is_set(CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT), supports("__opencl_c_generic_address_space"));
  EXPECT_EQ(is_set(CL_DEVICE_MAX_NUM_SUB_GROUPS), supports("__opencl_c_subgroups"));
  EXPECT_EQ(is_set(CL_DEVICE_PIPE_SUPPORT), supports("__opencl_c_pipes"));
  EXPECT_EQ(device_info<cl_device_fp_config>(CL_DEVICE_DOUBLE_FP_CONFIG) != 0, supports("cl_khr_fp64"));
  EXPECT_EQ(device_info<cl_uint>(CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF) != 0, supports("cl_khr_fp16"));
  EXPECT_EQ(device_info<size_t>(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE) != 0,
            supports("__opencl_c_program_scope_global_variables"));
}

TEST_F(Devices, EachListedFeatureIsAMacroInOpenClC3) {
  std::string source = "kernel void k() {}\n";
  for (const auto& feature : info_list<cl_name_version>(clGetDeviceInfo, device(), CL_DEVICE_OPENCL_C_FEATURES))
    source += fmt::format("#ifndef {0}\n#error {0}\n#endif\n", feature.name);
  EXPECT_NO_THROW(build(source, "-cl-std=CL3.0"));
}

TEST_F(Devices, ADeviceIsFoundByItsOwnTypeAndThereIsOneDefault) {
  cl_device_id found = nullptr;
  check(clGetDeviceIDs(platform(), device_info<cl_device_type>(CL_DEVICE_TYPE), 1, &found, nullptr));
  EXPECT_EQ(found, device());
  cl_uint count = 0;
  check(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_DEFAULT, 0, nullptr, &count));
  EXPECT_EQ(count, 1U);
  EXPECT_EQ(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_CUSTOM, 1, &found, nullptr), CL_DEVICE_NOT_FOUND);
  EXPECT_EQ(clGetDeviceIDs(platform(), 0, 1, &found, nullptr), CL_INVALID_DEVICE_TYPE);
}

TEST_F(Devices, ProfilingTimesLieOnTheDeviceTimer) {
  if (info<cl_ulong>(clGetPlatformInfo, platform(), CL_PLATFORM_HOST_TIMER_RESOLUTION) == 0) GTEST_SKIP();
  cl_ulong before = 0, after = 0, host = 0;
  check(clGetDeviceAndHostTimer(device(), &before, &host));
  const Event event = launch(new_queue(CL_QUEUE_PROFILING_ENABLE), kernel("kernel void k() {}"), {1});
  wait(event);
  check(clGetDeviceAndHostTimer(device(), &after, &host));
  EXPECT_THAT(info<cl_ulong>(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START),
              testing::AllOf(testing::Ge(before), testing::Le(after)));
}

TEST_F(Devices, SubDevicesDescribeThemselvesAndRunKernels) {
  const auto units = device_info<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS);
  if (device_info<cl_uint>(CL_DEVICE_PARTITION_MAX_SUB_DEVICES) < 2) GTEST_SKIP() << "the device cannot be partitioned";
  const cl_device_partition_property counts[] = {CL_DEVICE_PARTITION_BY_COUNTS, units - 1, 1, 0, 0};
  const cl_device_partition_property too_many[] = {CL_DEVICE_PARTITION_BY_COUNTS, units, 1, 0, 0};
  std::vector<cl_device_id> parts(2);
  EXPECT_EQ(clCreateSubDevices(device(), too_many, 2, parts.data(), nullptr), CL_INVALID_DEVICE_PARTITION_COUNT);
  const cl_device_partition_property too_large[] = {CL_DEVICE_PARTITION_EQUALLY, units + 1, 0};
  EXPECT_EQ(clCreateSubDevices(device(), too_large, 2, parts.data(), nullptr), CL_INVALID_DEVICE_PARTITION_COUNT);
  EXPECT_EQ(clCreateSubDevices(device(), counts, 1, parts.data(), nullptr), CL_INVALID_VALUE);
  check(clCreateSubDevices(device(), counts, 2, parts.data(), nullptr));
  EXPECT_EQ(info<cl_uint>(clGetDeviceInfo, parts[1], CL_DEVICE_MAX_COMPUTE_UNITS), 1U);
  EXPECT_EQ(info<cl_device_id>(clGetDeviceInfo, parts[1], CL_DEVICE_PARENT_DEVICE), device());

  context = context_of(parts);
  const Memory values = zeros<cl_int>(500);
  const Kernel add = kernel("kernel void k(global int* v) { v[get_global_id(0)] += 1; }");
  for (cl_device_id part : parts) {
    queue = clCreateCommandQueueWithProperties(context, part, nullptr, Checked());
    run(add, {500}, values);
    check(clFinish(queue));
    check(clReleaseDevice(part));
  }
  EXPECT_THAT(read<cl_int>(values), testing::Each(2));
}

TEST_F(Devices, ASubDeviceUsesWhatIsBuiltForItsParent) {
  if (device_info<cl_uint>(CL_DEVICE_PARTITION_MAX_SUB_DEVICES) < 2) GTEST_SKIP() << "the device cannot be partitioned";
  const cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0};
  cl_device_id parent = device();
  Owned<cl_device_id, clReleaseDevice> part;
  check(clCreateSubDevices(parent, one_unit, 1, part.out(), nullptr));
  context = context_of({part, parent});
  queue = clCreateCommandQueueWithProperties(context, part, nullptr, Checked());
  const Program program = from_source("kernel void k(global int* v) { *v = 7; }");
  check(clBuildProgram(program, 1, &parent, "", nullptr, nullptr));
  EXPECT_EQ(info<cl_build_status>(clGetProgramBuildInfo, program, part, CL_PROGRAM_BUILD_STATUS), CL_BUILD_SUCCESS);
  const Memory value = zeros<cl_int>(1);
  run(kernel_of(program, "k"), {1}, value);
  EXPECT_THAT(read<cl_int>(value), ElementsAre(7));
}

TEST_F(Devices, AContextKeepsItsPropertiesAndIgnoresDuplicateDevices) {
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform()),
                                              0};
  const cl_device_id twice[] = {device(), device()};
  context = clCreateContext(properties, 2, twice, nullptr, nullptr, Checked());
  EXPECT_THAT(info_list<cl_context_properties>(clGetContextInfo, context, CL_CONTEXT_PROPERTIES),
              testing::ElementsAreArray(properties));
  EXPECT_THAT(info_list<cl_device_id>(clGetContextInfo, context, CL_CONTEXT_DEVICES), ElementsAre(device()));
}

TEST_F(Devices, AContextIsDestroyedAfterTheLastObjectInIt) {
  static std::atomic<bool> destroyed;
  destroyed = false;
  check(clSetContextDestructorCallback(context, [](cl_context, void*) { destroyed = true; }, nullptr));
  Memory last = zeros<cl_int>(1);
  queue = nullptr;
  context = nullptr;
  EXPECT_FALSE(destroyed);
  last = nullptr;
  EXPECT_TRUE(eventually([] { return destroyed.load(); }));
}

}  // namespace
}  // namespace heddle::conformance
