// NVIDIA's driver, loaded at run time: one table of its functions.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <stdexcept>

namespace heddle::cuda {

// Member, driver function, and the version of its signature that is current in CUDA 12.0.
#define HEDDLE_CUDA_FUNCTIONS(X)                      \
  X(init, cuInit, 2000)                               \
  X(error_name, cuGetErrorName, 6000)                 \
  X(device_count, cuDeviceGetCount, 2000)             \
  X(device, cuDeviceGet, 2000)                        \
  X(device_name, cuDeviceGetName, 2000)               \
  X(device_attribute, cuDeviceGetAttribute, 2000)     \
  X(device_memory, cuDeviceTotalMem, 3020)            \
  X(device_bus_id, cuDeviceGetPCIBusId, 4010)         \
  X(can_access_peer, cuDeviceCanAccessPeer, 4000)     \
  X(retain_context, cuDevicePrimaryCtxRetain, 7000)   \
  X(set_context, cuCtxSetCurrent, 4000)               \
  X(push_context, cuCtxPushCurrent, 4000)             \
  X(pop_context, cuCtxPopCurrent, 4000)               \
  X(enable_peer, cuCtxEnablePeerAccess, 4000)         \
  X(memory_info, cuMemGetInfo, 3020)                  \
  X(allocate, cuMemAlloc, 3020)                       \
  X(free, cuMemFree, 3020)                            \
  X(pointer_attribute, cuPointerGetAttribute, 4000)   \
  X(address_range, cuMemGetAddressRange, 3020)        \
  X(allocate_pinned, cuMemHostAlloc, 2020)            \
  X(copy_to_device, cuMemcpyHtoDAsync, 3020)          \
  X(copy_to_host, cuMemcpyDtoHAsync, 3020)            \
  X(copy_on_device, cuMemcpyDtoDAsync, 3020)          \
  X(copy_from_peer, cuMemcpyPeerAsync, 4000)          \
  X(set_bytes, cuMemsetD8Async, 3020)                 \
  X(set_words, cuMemsetD32Async, 3020)                \
  X(create_stream, cuStreamCreate, 2000)              \
  X(synchronize_stream, cuStreamSynchronize, 2000)    \
  X(create_event, cuEventCreate, 2000)                \
  X(record_event, cuEventRecord, 2000)                \
  X(event_time, cuEventElapsedTime, 2000)             \
  X(query_event, cuEventQuery, 2000)                  \
  X(synchronize_event, cuEventSynchronize, 2000)      \
  X(load_module, cuModuleLoadDataEx, 2010)            \
  X(unload_module, cuModuleUnload, 2000)              \
  X(module_function, cuModuleGetFunction, 2000)       \
  X(function_attribute, cuFuncGetAttribute, 2020)     \
  X(set_function_attribute, cuFuncSetAttribute, 9000) \
  X(launch, cuLaunchKernel, 4000)

template <class Pointer>
struct Function {
  const char* name;
  Pointer pointer = nullptr;
};

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name.
#define HEDDLE_DECLARE(member, function, version) Function<PFN_##function##_v##version> member{#function};
  HEDDLE_CUDA_FUNCTIONS(HEDDLE_DECLARE)
#undef HEDDLE_DECLARE
};

// Null if there is no driver for CUDA 12.0 or later. It is never unloaded.
const Driver* driver();

class DriverError : public std::runtime_error {
 public:
  DriverError(const char* function, CUresult result);

  CUresult result() const { return result_; }
  // Whether the code alone says that every later call on the context will fail too.
  bool is_sticky() const;

 private:
  CUresult result_;
};

// Calls a function of the driver, such as &Driver::init. Throws DriverError.
template <class Pointer, class... Arguments>
void call(Function<Pointer> Driver::* member, Arguments... arguments) {
  const Function<Pointer>& function = driver()->*member;
  if (const CUresult result = function.pointer(arguments...); result != CUDA_SUCCESS)
    throw DriverError(function.name, result);
}

int device_attribute(CUdevice device, CUdevice_attribute attribute);

}  // namespace heddle::cuda
