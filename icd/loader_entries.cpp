// The three functions that cl_khr_icd has a library export. The loader has functions of the same names, which a library
// that programs link must not hide, so these have a library to themselves.
#include "icd/loader_entries.h"

extern "C" {

[[gnu::visibility("default")]] cl_int clIcdGetPlatformIDsKHR(cl_uint capacity, cl_platform_id* platforms,
                                                             cl_uint* count) {
  return heddle_icd_entries()->clGetPlatformIDs(capacity, platforms, count);
}

[[gnu::visibility("default")]] cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t capacity,
                                                        void* value, size_t* size) {
  return heddle_icd_entries()->clGetPlatformInfo(platform, name, capacity, value, size);
}

[[gnu::visibility("default")]] void* clGetExtensionFunctionAddress(const char* name) {
  return heddle_icd_entries()->clGetExtensionFunctionAddress(name);
}

}  // extern "C"
