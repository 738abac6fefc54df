// Puts a native task between two kernels of an ordinary OpenCL program, with no event and no wait.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <heddle/heddle.h>

#include <array>
#include <numeric>
#include <string>

#include "report.h"

using namespace heddle;

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

cl_device_id heddles_device() {
  std::array<cl_platform_id, 16> platforms{};
  check(clGetPlatformIDs(platforms.size(), platforms.data(), nullptr));
  cl_device_id device = nullptr;
  for (cl_platform_id platform : platforms) {
    std::array<char, 256> name{};
    if (platform) clGetPlatformInfo(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr);
    if (name.data() == std::string("Heddle")) check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  }
  if (!device) throw std::runtime_error("the OpenCL loader does not list Heddle");
  return device;
}

bool example() {
  cl_device_id device = heddles_device();
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
  const char* source = "kernel void twice(global int* x) { x[get_global_id(0)] = 2 * x[get_global_id(0)] + 1; }";
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  check(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
  cl_kernel twice = clCreateKernel(program, "twice", nullptr);
  std::array<int, 1000> values{};
  const std::size_t size = values.size();
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values.data(), nullptr);
  check(clSetKernelArg(twice, 0, sizeof buffer, &buffer));

  const Vector<int> data(opencl_buffer<int>(queue, buffer));
  const auto running_sum = TaskType<ReadWrite<Vector<int>>>("running sum").cpu([](std::span<int> x) {
    std::partial_sum(x.begin(), x.end(), x.begin());
  });
  check(clEnqueueNDRangeKernel(queue, twice, 1, nullptr, &size, nullptr, 0, nullptr, nullptr));
  running_sum(data);
  check(clEnqueueNDRangeKernel(queue, twice, 1, nullptr, &size, nullptr, 0, nullptr, nullptr));
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values.data(), 0, nullptr, nullptr));

  clReleaseMemObject(buffer);
  clReleaseKernel(twice);
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  for (std::size_t i = 0; i < size; ++i)
    if (values[i] != 2 * static_cast<int>(i + 1) + 1) return false;
  return true;
}

int main() { return report(example); }
