#include "conformance/harness/harness.h"

#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "conformance/harness/spirv.h"

namespace heddle::conformance {
namespace {

template <class T>
const T* data_or_null(const std::vector<T>& values) {
  return values.empty() ? nullptr : values.data();
}

// The test goes on from the source, and counts as skipped unless it fails.
void skip_for_want_of_spirv() { GTEST_SKIP() << "SPIRV_COMPILER cannot compile one of its programs"; }

std::string spirv_options() {
  std::string options =
      "--target=spirv64 -c -fno-crash-diagnostics -fno-discard-value-names -fno-strict-aliasing -fwrapv -mllvm "
      "-spirv-ext=+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max,+SPV_INTEL_subgroups,"
      "+SPV_KHR_bit_instructions,+SPV_KHR_integer_dot_product,+SPV_KHR_subgroup_rotate,"
      "+SPV_KHR_uniform_group_instructions -Xclang -cl-ext=-all";
  for (const int list : {CL_DEVICE_EXTENSIONS_WITH_VERSION, CL_DEVICE_OPENCL_C_FEATURES})
    for (const cl_name_version& entry : info_list<cl_name_version>(clGetDeviceInfo, device(), list))
      options += fmt::format(",+{}", entry.name);
  return options;
}

std::optional<std::string> spirv_of(const std::string& source, const std::string& options) {
  const char* clang = std::getenv("SPIRV_COMPILER");
  if (!clang) return std::nullopt;
  std::string words;
  std::istringstream given(options);
  for (std::string word; given >> word;) words += " '" + word + "'";
  for (const char* version : {"CL1.2", "CL3.0"})
    if (auto module = made_by(fmt::format("{} {} -cl-std={}{} -x cl", clang, spirv_options(), version, words), source))
      return module;
  skip_for_want_of_spirv();
  return std::nullopt;
}

}  // namespace

void check(cl_int status, std::source_location where) {
  if (status != CL_SUCCESS)
    throw std::runtime_error(fmt::format("{}:{}: OpenCL error {}", where.file_name(), where.line(), status));
}

cl_platform_id platform() {
  cl_platform_id first = nullptr;
  if (clGetPlatformIDs(1, &first, nullptr) != CL_SUCCESS) throw std::runtime_error("there is no OpenCL platform");
  return first;
}

cl_device_id device() { return all_devices().front(); }

std::vector<cl_device_id> all_devices() {
  cl_uint count = 0;
  if (clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS)
    throw std::runtime_error("the first OpenCL platform has no device");
  std::vector<cl_device_id> devices(count);
  check(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr));
  return devices;
}

Context context_of(const std::vector<cl_device_id>& devices) {
  return clCreateContext(nullptr, static_cast<cl_uint>(devices.size()), devices.data(), nullptr, nullptr, Checked());
}

bool supports(std::string_view name) {
  for (const int list : {CL_DEVICE_EXTENSIONS_WITH_VERSION, CL_DEVICE_OPENCL_C_FEATURES})
    for (const cl_name_version& entry : info_list<cl_name_version>(clGetDeviceInfo, device(), list))
      if (name == entry.name) return true;
  return false;
}

cl_int status_of(cl_event event) { return info<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS); }

void wait(cl_event event) { check(clWaitForEvents(1, &event)); }

void complete(cl_event user_event) { check(clSetUserEventStatus(user_event, CL_COMPLETE)); }

bool eventually(const std::function<bool()>& condition) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(200us);
  }
  return true;
}

cl_int try_launch(cl_command_queue queue, cl_kernel kernel, const Range& range, const std::vector<cl_event>& waits,
                  cl_event* event) {
  return clEnqueueNDRangeKernel(queue, kernel, static_cast<cl_uint>(range.global.size()), data_or_null(range.offset),
                                range.global.data(), data_or_null(range.local), static_cast<cl_uint>(waits.size()),
                                data_or_null(waits), event);
}

Event launch(cl_command_queue queue, cl_kernel kernel, const Range& range, const std::vector<cl_event>& waits) {
  Event event;
  check(try_launch(queue, kernel, range, waits, event.out()));
  return event;
}

Event marker(cl_command_queue queue, const std::vector<cl_event>& waits) {
  Event event;
  check(clEnqueueMarkerWithWaitList(queue, static_cast<cl_uint>(waits.size()), data_or_null(waits), event.out()));
  return event;
}

Event barrier(cl_command_queue queue, const std::vector<cl_event>& waits) {
  Event event;
  check(clEnqueueBarrierWithWaitList(queue, static_cast<cl_uint>(waits.size()), data_or_null(waits), event.out()));
  return event;
}

Memory sub_buffer(cl_mem parent, size_t origin, size_t bytes, cl_mem_flags flags) {
  const cl_buffer_region region{origin, bytes};
  return clCreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, &region, Checked());
}

size_t base_alignment() { return device_info<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8; }

std::string build_log(cl_program program) {
  return info_text(clGetProgramBuildInfo, program, device(), CL_PROGRAM_BUILD_LOG);
}

Kernel kernel_of(cl_program program, const std::string& name) {
  return clCreateKernel(program, name.c_str(), Checked());
}

Fixture::Fixture() : context(context_of({device()})), queue(new_queue()) {}

Fixture::~Fixture() = default;

Queue Fixture::new_queue(cl_command_queue_properties properties) const {
  const cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, properties, 0};
  return clCreateCommandQueueWithProperties(context, device(), list, Checked());
}

Event Fixture::user_event() const { return clCreateUserEvent(context, Checked()); }

Program Fixture::from_source(const std::string& source) const {
  const char* text = source.c_str();
  return clCreateProgramWithSource(context, 1, &text, nullptr, Checked());
}

Program Fixture::from_spirv(const std::string& module) const {
  return clCreateProgramWithIL(context, module.data(), module.size(), Checked());
}

Program Fixture::build(const std::string& source, const std::string& options) const {
  const std::optional<std::string> module = spirv_of(source, options);
  Program program = module ? from_spirv(*module) : from_source(source);
  const bool is_1_2 =
      options.find("-cl-std=CL2") == std::string::npos && options.find("-cl-std=CL3") == std::string::npos;
  const std::string all = module && is_1_2 ? options + " -cl-uniform-work-group-size" : options;
  if (const cl_int status = clBuildProgram(program, 0, nullptr, all.c_str(), nullptr, nullptr))
    throw std::runtime_error(fmt::format("the build gave {}:\n{}", status, build_log(program)));
  return program;
}

Kernel Fixture::kernel(const std::string& source, const std::string& options) const {
  return kernel_of(build(source, options), "k");
}

Memory Fixture::buffer_of_bytes(const void* data, size_t bytes, cl_mem_flags flags) const {
  return clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, bytes, const_cast<void*>(data), Checked());
}

}  // namespace heddle::conformance
