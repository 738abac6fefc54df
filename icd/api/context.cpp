// Contexts.
#include "icd/api/answer.h"
#include "icd/api/entries.h"
#include "icd/api/guarded.h"
#include "icd/core/device_search.h"

namespace heddle::icd {
namespace {

using ErrorCallback = void (*)(const char* message, const void* details, size_t detail_bytes, void* user_data);

template <class ChooseDevices>
cl_context make_context(const char* call, const cl_context_properties* properties, ErrorCallback callback,
                        void* user_data, cl_int* status, ChooseDevices choose_devices) {
  return guarded(call, or_default(nullptr), status, [&](Platform&) {
    auto copy = read_properties(properties, CL_INVALID_PROPERTY, [](auto name, auto value) {
      if (name == CL_CONTEXT_PLATFORM) checked(reinterpret_cast<cl_platform_id>(value));
      return name == CL_CONTEXT_PLATFORM ||
             (name == CL_CONTEXT_INTEROP_USER_SYNC && (value == CL_TRUE || value == CL_FALSE));
    });
    require_callback_for(callback, user_data);
    Context::ErrorCallback on_error;
    if (callback) on_error = [=](const char* message) { callback(message, nullptr, 0, user_data); };
    Devices devices = choose_devices();
    device_search::context_made();
    return create<Context>(std::move(devices), std::move(copy), std::move(on_error));
  });
}

cl_context create_context(const cl_context_properties* properties, cl_uint count, const cl_device_id* handles,
                          ErrorCallback callback, void* user_data, cl_int* status) {
  return make_context("clCreateContext", properties, callback, user_data, status, [&] {
    require(handles && count != 0, CL_INVALID_VALUE, "the list of devices is null or empty");
    Devices devices;
    for (cl_device_id handle : std::span(handles, count)) {
      Ref device(&checked(handle));
      if (std::ranges::count(devices, device) == 0) devices.push_back(std::move(device));  // Duplicates are ignored.
    }
    return devices;
  });
}

cl_context create_context_from_type(const cl_context_properties* properties, cl_device_type type,
                                    ErrorCallback callback, void* user_data, cl_int* status) {
  return make_context("clCreateContextFromType", properties, callback, user_data, status,
                      [&] { return Platform::devices_of_type(type); });
}

cl_int get_context_info(cl_context handle, cl_context_info name, size_t capacity, void* value, size_t* size) {
  return guarded("clGetContextInfo", handle, [&](const Context& context) {
    const Answer answer{capacity, value, size};
    switch (name) {
      case CL_CONTEXT_REFERENCE_COUNT: return answer.as<cl_uint>(context.reported_references());
      case CL_CONTEXT_NUM_DEVICES: return answer.as<cl_uint>(static_cast<cl_uint>(context.devices().size()));
      case CL_CONTEXT_DEVICES: return answer.list<cl_device_id>(handles_of(context.devices()));
      case CL_CONTEXT_PROPERTIES: return answer.list<cl_context_properties>(context.properties());
      default: refuse_query(name);
    }
  });
}

}  // namespace

void add_context_entries(cl_icd_dispatch& table) {
  table.clCreateContext = create_context;
  table.clCreateContextFromType = create_context_from_type;
  table.clGetContextInfo = get_context_info;
  table.clRetainContext = [](cl_context context) { return retain("clRetainContext", context); };
  table.clReleaseContext = [](cl_context context) { return release("clReleaseContext", context); };
  table.clSetContextDestructorCallback = [](cl_context context, auto callback, void* user_data) {
    return on_destruction("clSetContextDestructorCallback", context, callback, user_data);
  };
}

}  // namespace heddle::icd
