// The platform.
#include <string_view>

#include "icd/api/answer.h"
#include "icd/api/entries.h"
#include "icd/api/guarded.h"

namespace heddle::icd {
namespace {

cl_int get_platform_ids(cl_uint capacity, cl_platform_id* platforms, cl_uint* count) {
  return guarded("clGetPlatformIDs", or_default(nullptr), [&](Platform& platform) {
    require(platforms || count, CL_INVALID_VALUE, "platforms and num_platforms are both null");
    give_entries({platform.handle()}, capacity, platforms, count);
  });
}

cl_int get_platform_info(cl_platform_id handle, cl_platform_info name, size_t capacity, void* value, size_t* size) {
  return guarded("clGetPlatformInfo", or_default(handle), [&](Platform&) {
    const Answer answer{capacity, value, size};
    switch (name) {
      case CL_PLATFORM_PROFILE: return answer.text("FULL_PROFILE");
      case CL_PLATFORM_VERSION: return answer.text("OpenCL 3.1 Heddle " HEDDLE_VERSION);
      case CL_PLATFORM_NUMERIC_VERSION: return answer.as<cl_version>(CL_MAKE_VERSION(3, 1, 0));
      case CL_PLATFORM_NAME:
      case CL_PLATFORM_VENDOR: return answer.text("Heddle");
      case CL_PLATFORM_EXTENSIONS: return answer.text(extension_names());
      case CL_PLATFORM_EXTENSIONS_WITH_VERSION: return answer.list<cl_name_version>(extensions());
      case CL_PLATFORM_HOST_TIMER_RESOLUTION: return answer.as<cl_ulong>(1);
      case CL_PLATFORM_ICD_SUFFIX_KHR: return answer.text("HEDDLE");
      default: refuse_query(name);
    }
  });
}

void* get_extension_function_address(const char* name) {
  const std::string_view wanted = name ? name : "";
  if (wanted == "clIcdGetPlatformIDsKHR") return reinterpret_cast<void*>(get_platform_ids);
  if (wanted == "clGetPlatformInfo") return reinterpret_cast<void*>(get_platform_info);  // ocl-icd asks for it so.
  if (wanted == "clGetKernelSuggestedLocalWorkSizeKHR")
    return reinterpret_cast<void*>(get_kernel_suggested_local_work_size);
  if (wanted == "clCreateProgramWithILKHR") return reinterpret_cast<void*>(dispatch_table().clCreateProgramWithIL);
  if (wanted == "clGetKernelSubGroupInfoKHR") return reinterpret_cast<void*>(dispatch_table().clGetKernelSubGroupInfo);
  for (const std::span functions : {command_buffer_functions(), usm_functions(), variable_functions()})
    for (const Extension& extension : functions)
      if (extension.name == wanted) return extension.function;
  return nullptr;
}

}  // namespace

void add_platform_entries(cl_icd_dispatch& table) {
  table.clGetPlatformIDs = get_platform_ids;
  table.clGetPlatformInfo = get_platform_info;
  table.clGetExtensionFunctionAddress = get_extension_function_address;
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id platform, const char* name) {
    return find(platform) ? get_extension_function_address(name) : nullptr;
  };
  // Unloading the compiler is a hint, and the code of built programs lives in it.
  table.clUnloadCompiler = [] { return CL_SUCCESS; };
  table.clUnloadPlatformCompiler = [](cl_platform_id platform) {
    return guarded("clUnloadPlatformCompiler", platform, [](Platform&) {});
  };
}

}  // namespace heddle::icd
