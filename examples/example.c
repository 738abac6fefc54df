/* A plain OpenCL program. It enqueues two independent chains of kernels and a kernel that joins them on one in-order
   queue, checks the result, and shows where each kernel ran. Heddle infers from the kernels that the chains may
   overlap. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <heddle/cl_ext_heddle.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 1 << 14 };

static const char* source =
    "kernel void count(global uint* a) { a[get_global_id(0)] = get_global_id(0); }\n"
    "kernel void square(global uint* a) { a[get_global_id(0)] *= a[get_global_id(0)]; }\n"
    "kernel void odd(global uint* a) { a[get_global_id(0)] = 2 * a[get_global_id(0)] + 1; }\n"
    "kernel void add(global uint* a, global const uint* b) { a[get_global_id(0)] += b[get_global_id(0)]; }\n";

/* Kernels, and the buffers (a or b) that they take. In the end a[i] is i * i + 2 * i + 1. */
static const struct {
  const char* kernel;
  const char* buffers;
} steps[] = {{"count", "a"}, {"count", "b"}, {"square", "a"}, {"odd", "b"}, {"add", "ab"}};
enum { STEPS = sizeof steps / sizeof *steps };

static void check(cl_int status, const char* action) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "cannot %s: OpenCL error %d\n", action, status);
  exit(EXIT_FAILURE);
}

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  cl_int status;
  static char name[256], extensions[1 << 14];
  check(clGetPlatformIDs(1, &platform, NULL), "find a platform in OCL_ICD_VENDORS or /etc/OpenCL/vendors");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
  check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "get the device's name");
  check(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL), "list the extensions");
  printf("Device: %s\n", name);

  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "create a context");
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
  check(status, "create a queue");
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  check(status, "create the program");
  check(clBuildProgram(program, 1, &device, "", NULL, NULL), "build the program");

  static cl_uint result[COUNT];
  cl_mem buffers[2];
  for (int i = 0; i < 2; ++i) {
    buffers[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof result, NULL, &status);
    check(status, "create a buffer");
  }

  cl_event events[STEPS];
  for (int i = 0; i < STEPS; ++i) {
    const size_t global = COUNT;
    cl_kernel kernel = clCreateKernel(program, steps[i].kernel, &status);
    check(status, "create a kernel");
    for (cl_uint j = 0; steps[i].buffers[j]; ++j)
      check(clSetKernelArg(kernel, j, sizeof(cl_mem), (void*)&buffers[steps[i].buffers[j] - 'a']), "set an argument");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, &events[i]), "enqueue a kernel");
    clReleaseKernel(kernel);
  }
  check(clEnqueueReadBuffer(queue, buffers[0], CL_TRUE, 0, sizeof result, result, 0, NULL, NULL), "read the result");

  for (int i = 0; i < STEPS; ++i) {
    char worker[64] = "the device";
    if (strstr(extensions, CL_HEDDLE_WORKER_QUERY_EXTENSION_NAME))
      check(clGetEventInfo(events[i], CL_EVENT_WORKER_NAME_HEDDLE, sizeof worker, worker, NULL), "get the worker");
    printf("  %-6s %-2s  ran on %s\n", steps[i].kernel, steps[i].buffers, worker);
    clReleaseEvent(events[i]);
  }

  int wrong = 0;
  for (cl_uint i = 0; i < COUNT; ++i) wrong += result[i] != (i + 1) * (i + 1);
  printf("%d of %d results are right.\n", COUNT - wrong, COUNT);

  for (int i = 0; i < 2; ++i) clReleaseMemObject(buffers[i]);
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
