// The dispatch table, and the three functions that cl_khr_icd has a library export. Nothing in Heddle calls those by
// name, since the loader has functions of the same names.
#include <initializer_list>

#include "icd/api/entries.h"

namespace heddle::icd {

const cl_icd_dispatch& dispatch_table() {
  static const cl_icd_dispatch table = [] {
    cl_icd_dispatch entries{};
    for (const auto add :
         {add_platform_entries, add_device_entries, add_device_info_entries, add_context_entries, add_queue_entries,
          add_event_entries, add_memory_entries, add_buffer_command_entries, add_image_entries,
          add_image_command_entries, add_sampler_entries, add_svm_entries, add_program_entries, add_build_entries,
          add_kernel_entries, add_launch_entries, add_absent_entries})
      add(entries);
    return entries;
  }();
  return table;
}

}  // namespace heddle::icd

using heddle::icd::dispatch_table;

extern "C" {

[[gnu::visibility("default")]] cl_int clIcdGetPlatformIDsKHR(cl_uint capacity, cl_platform_id* platforms,
                                                             cl_uint* count) {
  return dispatch_table().clGetPlatformIDs(capacity, platforms, count);
}

[[gnu::visibility("default")]] cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t capacity,
                                                        void* value, size_t* size) {
  return dispatch_table().clGetPlatformInfo(platform, name, capacity, value, size);
}

[[gnu::visibility("default")]] void* clGetExtensionFunctionAddress(const char* name) {
  return dispatch_table().clGetExtensionFunctionAddress(name);
}

}  // extern "C"
