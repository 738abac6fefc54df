// The fixture of every conformance test. A test suite's name is its area in the final table:
//
//   using Integer = Fixture;
//   TEST_F(Integer, ClzCountsLeadingZeros) {
//     const Memory values = buffer<cl_uint>({1, 256});
//     run(kernel("kernel void k(global uint* v) { v[get_global_id(0)] = clz(v[get_global_id(0)]); }"), {2}, values);
//     EXPECT_THAT(read<cl_uint>(values), ElementsAre(31, 23));
//   }
#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/harness/opencl.h"

// Skips the test unless the device lists this extension or OpenCL C feature.
#define SKIP_WITHOUT(name) \
  if (!::heddle::conformance::supports(name)) GTEST_SKIP() << "the device lacks " << (name)

// Ends a test that cannot pass when its programs go through SPIRV_COMPILER, on any platform.
#define SKIP_BY_WAY_OF_SPIRV(reason) \
  if (std::getenv("SPIRV_COMPILER")) GTEST_SKIP() << (reason)

namespace heddle::conformance {

// The first platform, and its first device.
cl_platform_id platform();
cl_device_id device();
std::vector<cl_device_id> all_devices();
Context context_of(const std::vector<cl_device_id>& devices);

template <class T>
T device_info(cl_device_info name) {
  return info<T>(clGetDeviceInfo, device(), name);
}

// Whether the device lists an extension ("cl_khr_fp64") or an OpenCL C feature ("__opencl_c_images").
bool supports(std::string_view name);

cl_int status_of(cl_event event);
void wait(cl_event event);
void complete(cl_event user_event);
// Polls for a few seconds, so that a would-be deadlock is a failure.
bool eventually(const std::function<bool()>& condition);

// An NDRange: {64} or {8, 8} leaves the local size open; Range({8, 8}, {4, 4}) gives it, and then the offset.
struct Range {
  Range(std::initializer_list<size_t> global) : global(global) {}
  Range(std::vector<size_t> global, std::vector<size_t> local, std::vector<size_t> offset = {})
      : global(std::move(global)), local(std::move(local)), offset(std::move(offset)) {}

  std::vector<size_t> global;
  std::vector<size_t> local;
  std::vector<size_t> offset;
};

// A `local` pointer argument.
struct LocalBytes {
  size_t bytes;
};

template <class T>
void set_argument(cl_kernel kernel, cl_uint index, const T& value) {
  check(clSetKernelArg(kernel, index, sizeof value, &value));  // An Owned is laid out as its handle.
}
inline void set_argument(cl_kernel kernel, cl_uint index, LocalBytes local) {
  check(clSetKernelArg(kernel, index, local.bytes, nullptr));
}
template <class... Arguments>
void set_arguments([[maybe_unused]] cl_kernel kernel, const Arguments&... arguments) {
  [[maybe_unused]] cl_uint index = 0;
  (set_argument(kernel, index++, arguments), ...);
}

// Enqueues a launch, and gives the call's status.
cl_int try_launch(cl_command_queue queue, cl_kernel kernel, const Range& range, const std::vector<cl_event>& waits = {},
                  cl_event* event = nullptr);
Event launch(cl_command_queue queue, cl_kernel kernel, const Range& range, const std::vector<cl_event>& waits = {});

Event marker(cl_command_queue queue, const std::vector<cl_event>& waits = {});
Event barrier(cl_command_queue queue, const std::vector<cl_event>& waits = {});

Memory sub_buffer(cl_mem parent, size_t origin, size_t bytes, cl_mem_flags flags = 0);
// What a sub-buffer's origin must be a multiple of, in bytes.
size_t base_alignment();

std::string build_log(cl_program program);
Kernel kernel_of(cl_program program, const std::string& name);

// Each test has a context and an in-order queue of its own. Its helpers throw when a call fails.
class Fixture : public testing::Test {
 public:
  Fixture();
  ~Fixture() override;

  Queue new_queue(cl_command_queue_properties properties = 0) const;
  Event user_event() const;

  Program from_source(const std::string& source) const;
  Program from_spirv(const std::string& module) const;
  // A failure shows the log. If SPIRV_COMPILER is a command that runs Clang, the platform is given its SPIR-V instead.
  Program build(const std::string& source, const std::string& options = "") const;
  // The kernel named "k".
  Kernel kernel(const std::string& source, const std::string& options = "") const;

  Memory buffer_of_bytes(const void* data, size_t bytes, cl_mem_flags flags = 0) const;
  template <class T>
  Memory buffer(const std::vector<T>& values, cl_mem_flags flags = 0) const {
    return buffer_of_bytes(values.data(), values.size() * sizeof(T), flags);
  }
  template <class T>
  Memory zeros(size_t count) const {
    return buffer(std::vector<T>(count));
  }

  // Sets all the arguments, and enqueues a launch on `queue`.
  template <class... Arguments>
  void run(cl_kernel kernel, const Range& range, const Arguments&... arguments) const {
    set_arguments(kernel, arguments...);
    check(try_launch(queue, kernel, range));
  }

  // A whole buffer, by a blocking read on `queue`.
  template <class T>
  std::vector<T> read(cl_mem buffer) const {
    std::vector<T> values(info<size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE) / sizeof(T));
    check(
        clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, values.size() * sizeof(T), values.data(), 0, nullptr, nullptr));
    return values;
  }

  Context context;
  Queue queue;
};

// The code that a call reports through its last parameter: error_of(clCreateUserEvent, nullptr).
template <class Result, class... Parameters, class... Arguments>
cl_int error_of(Result (*call)(Parameters...), const Arguments&... arguments) {
  cl_int status = CL_SUCCESS;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion"  // The headers give flags as ints.
  const Result result = call(arguments..., &status);
#pragma GCC diagnostic pop
  EXPECT_EQ(result == nullptr, status != CL_SUCCESS);
  return status;
}

// {make(0), make(1), ...}
template <class T, class Make>
std::vector<T> tabulate(size_t count, Make make) {
  std::vector<T> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<T>(make(i));
  return values;
}

}  // namespace heddle::conformance
