// Entry points that look things up by name: the other entry points, and errors.
#include <algorithm>

#include "tests/standin/driver.h"

using namespace heddle::standin;

// cuda.h gives the plain name to the second version.
#undef cuGetProcAddress
extern "C" CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags);

namespace {

// The versions of CUDA in which an entry point has the signature that is implemented here, from cudaTypedefs.h.
struct EntryPoint {
  std::string_view name;
  void* function;
  int since;
  int until = INT32_MAX;
};

#define ENTRY_POINT(name, ...) \
  EntryPoint { #name, reinterpret_cast<void*>(&(name)), __VA_ARGS__ }

const std::array entry_points = {
    ENTRY_POINT(cuCtxEnablePeerAccess, 4000),
    ENTRY_POINT(cuCtxGetCurrent, 4000),
    ENTRY_POINT(cuCtxGetId, 12000),
    ENTRY_POINT(cuCtxGetDevice, 2000, 13000),
    ENTRY_POINT(cuCtxPopCurrent, 4000),
    ENTRY_POINT(cuCtxPushCurrent, 4000),
    ENTRY_POINT(cuCtxSetCurrent, 4000),
    ENTRY_POINT(cuCtxSynchronize, 2000, 13000),
    ENTRY_POINT(cuDeviceCanAccessPeer, 4000),
    ENTRY_POINT(cuDeviceGet, 2000),
    ENTRY_POINT(cuDeviceGetAttribute, 2000),
    ENTRY_POINT(cuDeviceGetCount, 2000),
    ENTRY_POINT(cuDeviceGetName, 2000),
    ENTRY_POINT(cuDeviceGetPCIBusId, 4010),
    EntryPoint{"cuDeviceGetUuid", reinterpret_cast<void*>(&cuDeviceGetUuid_v2), 11040},
    ENTRY_POINT(cuDevicePrimaryCtxRelease, 11000),
    ENTRY_POINT(cuDevicePrimaryCtxReset, 11000),
    ENTRY_POINT(cuDevicePrimaryCtxRetain, 7000),
    ENTRY_POINT(cuDeviceTotalMem, 3020),
    ENTRY_POINT(cuDriverGetVersion, 2020),
    ENTRY_POINT(cuEventCreate, 2000),
    ENTRY_POINT(cuEventDestroy, 4000),
    ENTRY_POINT(cuEventElapsedTime, 2000),
    ENTRY_POINT(cuEventQuery, 2000),
    ENTRY_POINT(cuEventRecord, 2000),
    ENTRY_POINT(cuEventSynchronize, 2000),
    ENTRY_POINT(cuFuncGetAttribute, 2020),
    ENTRY_POINT(cuFuncSetAttribute, 9000),
    ENTRY_POINT(cuGetErrorName, 6000),
    ENTRY_POINT(cuGetErrorString, 6000),
    ENTRY_POINT(cuGetProcAddress, 11030, 12000),
    EntryPoint{"cuGetProcAddress", reinterpret_cast<void*>(&cuGetProcAddress_v2), 12000},
    ENTRY_POINT(cuGraphAddKernelNode, 12000),
    ENTRY_POINT(cuGraphCreate, 10000),
    ENTRY_POINT(cuGraphDestroy, 10000),
    ENTRY_POINT(cuGraphExecDestroy, 10000),
    ENTRY_POINT(cuGraphInstantiateWithFlags, 11040),
    ENTRY_POINT(cuGraphLaunch, 10000),
    ENTRY_POINT(cuInit, 2000),
    ENTRY_POINT(cuKernelGetFunction, 12000),
    ENTRY_POINT(cuKernelSetAttribute, 12000),
    ENTRY_POINT(cuLaunchKernel, 4000),
    ENTRY_POINT(cuLibraryGetKernel, 12000),
    ENTRY_POINT(cuLibraryLoadData, 12000),
    ENTRY_POINT(cuLibraryUnload, 12000),
    ENTRY_POINT(cuMemAlloc, 3020),
    ENTRY_POINT(cuMemAllocHost, 3020),
    ENTRY_POINT(cuMemFree, 3020),
    ENTRY_POINT(cuMemFreeHost, 2000),
    ENTRY_POINT(cuMemGetAddressRange, 3020),
    ENTRY_POINT(cuMemGetInfo, 3020),
    ENTRY_POINT(cuMemHostAlloc, 2020),
    ENTRY_POINT(cuMemHostRegister, 6050),
    ENTRY_POINT(cuMemHostUnregister, 4000),
    ENTRY_POINT(cuMemcpy2DAsync, 3020),
    ENTRY_POINT(cuMemcpy3DAsync, 3020),
    ENTRY_POINT(cuMemcpyDtoDAsync, 3020),
    ENTRY_POINT(cuMemcpyDtoH, 3020),
    ENTRY_POINT(cuMemcpyDtoHAsync, 3020),
    ENTRY_POINT(cuMemcpyHtoD, 3020),
    ENTRY_POINT(cuMemcpyHtoDAsync, 3020),
    ENTRY_POINT(cuMemcpyPeerAsync, 4000),
    ENTRY_POINT(cuMemsetD16Async, 3020),
    ENTRY_POINT(cuMemsetD32Async, 3020),
    ENTRY_POINT(cuMemsetD8Async, 3020),
    ENTRY_POINT(cuModuleGetFunction, 2000),
    ENTRY_POINT(cuModuleLoadData, 2000),
    ENTRY_POINT(cuModuleLoadDataEx, 2010),
    ENTRY_POINT(cuModuleUnload, 2000),
    ENTRY_POINT(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050),
    ENTRY_POINT(cuOccupancyMaxPotentialBlockSize, 6050),
    ENTRY_POINT(cuPointerGetAttribute, 4000),
    ENTRY_POINT(cuStreamCreate, 2000),
    ENTRY_POINT(cuStreamDestroy, 4000),
    ENTRY_POINT(cuStreamQuery, 2000),
    ENTRY_POINT(cuStreamSynchronize, 2000),
    ENTRY_POINT(cuStreamWaitEvent, 3020),
};

struct Error {
  CUresult result;
  const char* name;
  const char* description;
};

#define ERROR(name, description) \
  Error { name, #name, description }

constexpr std::array errors = {
    ERROR(CUDA_SUCCESS, "no error"),
    ERROR(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    ERROR(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    ERROR(CUDA_ERROR_NOT_INITIALIZED, "the driver is not initialised"),
    ERROR(CUDA_ERROR_DEINITIALIZED, "the driver is shutting down"),
    ERROR(CUDA_ERROR_STUB_LIBRARY, "the driver is a stub"),
    ERROR(CUDA_ERROR_DEVICE_UNAVAILABLE, "the device is busy"),
    ERROR(CUDA_ERROR_NO_DEVICE, "there is no device"),
    ERROR(CUDA_ERROR_INVALID_DEVICE, "invalid device"),
    ERROR(CUDA_ERROR_INVALID_CONTEXT, "invalid context"),
    ERROR(CUDA_ERROR_ECC_UNCORRECTABLE, "uncorrectable memory error"),
    ERROR(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "the devices are not peers"),
    ERROR(CUDA_ERROR_INVALID_PTX, "the PTX does not compile"),
    ERROR(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is newer than the driver"),
    ERROR(CUDA_ERROR_OPERATING_SYSTEM, "a system call failed"),
    ERROR(CUDA_ERROR_INVALID_HANDLE, "invalid handle"),
    ERROR(CUDA_ERROR_NOT_FOUND, "the name was not found"),
    ERROR(CUDA_ERROR_NOT_READY, "the work has not ended"),
    ERROR(CUDA_ERROR_ILLEGAL_ADDRESS, "illegal memory access"),
    ERROR(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "the launch needs too many resources"),
    ERROR(CUDA_ERROR_LAUNCH_TIMEOUT, "the launch timed out"),
    ERROR(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, "peer access is already enabled"),
    ERROR(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context is destroyed"),
    ERROR(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "the memory is already pinned"),
    ERROR(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, "the memory is not registered"),
    ERROR(CUDA_ERROR_ILLEGAL_INSTRUCTION, "illegal instruction"),
    ERROR(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address"),
    ERROR(CUDA_ERROR_INVALID_PC, "invalid program counter"),
    ERROR(CUDA_ERROR_LAUNCH_FAILED, "the launch failed"),
    ERROR(CUDA_ERROR_NOT_SUPPORTED, "not supported"),
    ERROR(CUDA_ERROR_UNKNOWN, "unknown error"),
};

CUresult describe(CUresult result, const char** text, const char* Error::* field) {
  if (!text) return CUDA_ERROR_INVALID_VALUE;
  const auto found = std::ranges::find(errors, result, &Error::result);
  *text = found == errors.end() ? nullptr : (*found).*field;
  return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

CUresult cuGetErrorName(CUresult result, const char** name) { return describe(result, name, &Error::name); }

CUresult cuGetErrorString(CUresult result, const char** text) { return describe(result, text, &Error::description); }

// Finding nothing is a success.
CUresult cuGetProcAddress_v2(const char* name, void** function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* status) {
  const auto body = [&](Driver& driver) {
    output(function) = nullptr;
    require(name && flags <= CU_GET_PROC_ADDRESS_LEGACY_STREAM, CUDA_ERROR_INVALID_VALUE, "bad name or flags");
    require(version <= driver.settings.driver_version, CUDA_ERROR_INVALID_VALUE, "the driver is older than {}",
            version);
    CUdriverProcAddressQueryResult outcome = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    for (const EntryPoint& entry : entry_points) {
      if (entry.name != name) continue;
      if (version < entry.since)
        outcome = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
      else if (version < entry.until)
        *function = entry.function;
    }
    if (status) *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : outcome;
  };
  return guarded("cuGetProcAddress", body, Needs::nothing);
}

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags) {
  return cuGetProcAddress_v2(name, function, version, flags, nullptr);
}
