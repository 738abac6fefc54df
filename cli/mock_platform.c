// For the command's tests: a platform with one device, which crashes when a context is made. Like Intel's runtime, it
// needs a symbol that only its own libstdc++ has. That library is this file too, with MOCK_LIBSTDCXX.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <signal.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#ifdef MOCK_LIBSTDCXX
const char only_in_a_later_libstdcxx[] = "Mock";
#else
extern const char only_in_a_later_libstdcxx[];

static cl_icd_dispatch dispatch;
static cl_icd_dispatch* object = &dispatch;  // The platform, and its device.

static cl_int answer(const char* text, void* value, size_t* size) {
  if (value) memcpy(value, text, strlen(text) + 1);
  if (size) *size = strlen(text) + 1;
  return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id platform, cl_uint name, size_t capacity, void* value, size_t* size) {
  if (name == CL_PLATFORM_EXTENSIONS) return answer("cl_khr_icd", value, size);
  return answer(name == CL_PLATFORM_VERSION ? "OpenCL 1.2 " : only_in_a_later_libstdcxx, value, size);
}

static cl_int device_info(cl_device_id device, cl_uint name, size_t capacity, void* value, size_t* size) {
  return answer("1.0", value, size);
}

static cl_int devices(cl_platform_id platform, cl_device_type type, cl_uint capacity, cl_device_id* list,
                      cl_uint* count) {
  if (list) *list = (cl_device_id)&object;
  if (count) *count = 1;
  return CL_SUCCESS;
}

static cl_int keep(cl_device_id device) { return CL_SUCCESS; }

static cl_context crash(const cl_context_properties* properties, cl_uint count, const cl_device_id* list,
                        void (*notify)(const char*, const void*, size_t, void*), void* data, cl_int* status) {
  raise(SIGKILL);
  return NULL;
}

static cl_int platforms(cl_uint capacity, cl_platform_id* list, cl_uint* count) {
  dispatch = (cl_icd_dispatch){.clGetPlatformInfo = platform_info,
                               .clGetDeviceIDs = devices,
                               .clGetDeviceInfo = device_info,
                               .clRetainDevice = keep,
                               .clReleaseDevice = keep,
                               .clCreateContext = crash};
  if (list) *list = (cl_platform_id)&object;
  if (count) *count = 1;
  return CL_SUCCESS;
}

void* clGetExtensionFunctionAddress(const char* name) {
  if (strcmp(name, "clGetPlatformInfo") == 0) return (void*)platform_info;
  return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void*)platforms : NULL;
}
#endif
