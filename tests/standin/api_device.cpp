// Entry points for initialisation, devices and contexts.
#include <algorithm>
#include <cstdio>

#include "tests/standin/driver.h"

using namespace heddle::standin;

namespace {

int attribute_value(const Settings& settings, CUdevice_attribute attribute, CUdevice device) {
  const auto axis = [&](const ptx::Dimensions& limits, CUdevice_attribute x) {
    return static_cast<int>(limits[static_cast<std::size_t>(attribute - x)]);
  };
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return max_threads_per_block;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return axis(max_block, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return axis(max_grid, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return max_shared_bytes;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return max_shared_bytes_opted_in;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: return registers_per_block;
    case CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY: return 64 << 10;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return ptx::warp_size;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return 1'000'000;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return multiprocessors;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: return max_blocks_per_multiprocessor;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return 1 << 20;
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT: return 2;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return settings.architecture / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return settings.architecture % 10;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: return device + 1;
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING: return 1;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE:
    case CU_DEVICE_ATTRIBUTE_ECC_ENABLED:
    case CU_DEVICE_ATTRIBUTE_INTEGRATED:
    case CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID:
    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID: return 0;
    default: fail(CUDA_ERROR_INVALID_VALUE, "attribute {} is not known", static_cast<int>(attribute));
  }
}

bool can_reach(const Driver& driver, const Context& from, const Context& to) {
  return driver.settings.peers && &from != &to;
}

void destroy_objects(Driver& driver, Context& context) {
  const auto belongs = [&](const auto& object) { return &object.context == &context; };
  driver.streams.remove_if(belongs);
  driver.events.remove_if(belongs);
  driver.modules.remove_if(belongs);
  driver.functions.remove_if(belongs);
  driver.memory.release_all(context.device);
  context.reachable = {context.device};
  ++context.resets;
}

}  // namespace

CUresult cuInit(unsigned flags) {
  const auto body = [&](Driver& driver) {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    require(!driver.contexts.empty(), CUDA_ERROR_NO_DEVICE, "STANDIN_GPUS is 0");
    mark_initialised();
  };
  return guarded("cuInit", body, Needs::nothing);
}

CUresult cuDriverGetVersion(int* version) {
  return guarded(
      "cuDriverGetVersion", [&](Driver& driver) { output(version) = driver.settings.driver_version; }, Needs::nothing);
}

CUresult cuDeviceGetCount(int* count) {
  return guarded("cuDeviceGetCount", [&](Driver& driver) { output(count) = static_cast<int>(driver.contexts.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return guarded("cuDeviceGet", [&](Driver& driver) {
    driver.primary_context(ordinal);
    output(device) = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return guarded("cuDeviceGetName", [&](Driver& driver) {
    driver.primary_context(device);
    require(length > 0, CUDA_ERROR_INVALID_VALUE, "there is no room for a name");
    std::snprintf(&output(name), static_cast<std::size_t>(length), "Stand-in GPU");
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return guarded("cuDeviceGetAttribute", [&](Driver& driver) {
    output(value) = attribute_value(driver.primary_context(device).settings, attribute, device);
  });
}

CUresult cuDeviceGetPCIBusId(char* text, int length, CUdevice device) {
  return guarded("cuDeviceGetPCIBusId", [&](Driver& driver) {
    const int bus = attribute_value(driver.primary_context(device).settings, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device);
    require(length >= 13, CUDA_ERROR_INVALID_VALUE, "a bus id takes 13 bytes");
    std::snprintf(&output(text), static_cast<std::size_t>(length), "0000:%02X:00.0", bus);
  });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  return guarded("cuDeviceGetUuid", [&](Driver& driver) {
    output(uuid) = {"Stand-in GPU"};
    uuid->bytes[15] = static_cast<char>(driver.primary_context(device).device.index());
  });
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice device) {
  return guarded("cuDeviceTotalMem", [&](Driver& driver) {
    output(bytes) = driver.settings.devices[driver.primary_context(device).device.index()].memory_bytes;
  });
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return guarded("cuDeviceCanAccessPeer", [&](Driver& driver) {
    output(can) = can_reach(driver, driver.primary_context(device), driver.primary_context(peer));
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
  return guarded("cuDevicePrimaryCtxRetain", [&](Driver& driver) {
    Context& context = driver.primary_context(device);
    output(handle) = driver.handle_of(context);
    ++context.retains;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return guarded("cuDevicePrimaryCtxRelease", [&](Driver& driver) {
    Context& context = driver.primary_context(device);
    require(context.retains > 0, CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
    if (--context.retains == 0) destroy_objects(driver, context);
  });
}

// The context works again at once, as if the program had gone on to use it.
CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return guarded("cuDevicePrimaryCtxReset",
                 [&](Driver& driver) { destroy_objects(driver, driver.primary_context(device)); });
}

CUresult cuCtxGetId(CUcontext handle, unsigned long long* id) {
  return guarded("cuCtxGetId", [&](Driver& driver) {
    const Context& context = driver.context(handle);
    output(id) = context.resets * driver.contexts.size() + context.device.index();
  });
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  return guarded("cuCtxSetCurrent", [&](Driver& driver) {
    if (handle) driver.context(handle);
    if (!context_stack().empty()) context_stack().pop_back();
    if (handle) context_stack().push_back(handle);
  });
}

CUresult cuCtxGetCurrent(CUcontext* handle) {
  return guarded("cuCtxGetCurrent",
                 [&](Driver&) { output(handle) = context_stack().empty() ? nullptr : context_stack().back(); });
}

CUresult cuCtxPushCurrent(CUcontext handle) {
  return guarded("cuCtxPushCurrent",
                 [&](Driver& driver) { context_stack().push_back(driver.handle_of(driver.context(handle))); });
}

CUresult cuCtxPopCurrent(CUcontext* handle) {
  return guarded("cuCtxPopCurrent", [&](Driver&) {
    require(!context_stack().empty(), CUDA_ERROR_INVALID_CONTEXT, "the thread has no current context");
    if (handle) *handle = context_stack().back();
    context_stack().pop_back();
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return guarded("cuCtxGetDevice",
                 [&](Driver& driver) { output(device) = static_cast<CUdevice>(driver.current().device.index()); });
}

CUresult cuCtxSynchronize() {
  return guarded("cuCtxSynchronize", [](Driver& driver) { driver.wait(driver.current(), driver.current().pending()); });
}

CUresult cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
  return guarded("cuCtxEnablePeerAccess", [&](Driver& driver) {
    Context& context = driver.current();
    const Context& peer = driver.context(handle);
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    require(can_reach(driver, context, peer), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "the devices are not peers");
    require(std::ranges::count(context.reachable, peer.device) == 0, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED,
            "access is already enabled");
    context.reachable.push_back(peer.device);
  });
}
