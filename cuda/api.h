// The part of CUDA 12.0's driver API that Heddle uses, so that building it needs no toolkit. api_test.cpp compares it
// with NVIDIA's headers.
#pragma once

#include <array>
#include <cstddef>

struct CUctx_st;
struct CUstream_st;
struct CUevent_st;
struct CUlib_st;
struct CUkern_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphNode_st;
struct CUgraphExec_st;

namespace heddle::cuda {

using Enumerator = unsigned;  // Of any of the API's enumerations.
using CUresult = Enumerator;
using CUdevice = int;
using CUdeviceptr = unsigned long long;
using CUcontext = CUctx_st*;
using CUstream = CUstream_st*;
using CUevent = CUevent_st*;
using CUlibrary = CUlib_st*;
using CUkernel = CUkern_st*;
using CUfunction = CUfunc_st*;
using CUgraph = CUgraph_st*;
using CUgraphNode = CUgraphNode_st*;
using CUgraphExec = CUgraphExec_st*;
using Uuid = std::array<unsigned char, 16>;

// CUDA_MEMCPY3D.
struct BoxCopy {
  struct End {
    std::array<std::size_t, 4> origin{};
    Enumerator memory_type = 0;
    const void* host = nullptr;
    CUdeviceptr device = 0;
    std::array<void*, 2> unused{};
    std::size_t row_pitch = 0;
    std::size_t rows_in_slice = 0;
  };

  End from;
  End to;
  std::array<std::size_t, 3> size;
};

// CUDA_KERNEL_NODE_PARAMS_v2.
struct KernelNode {
  CUfunction function;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  void** parameters;
  void** extra = nullptr;
  CUkernel kernel = nullptr;
  CUcontext context = nullptr;
};

#define HEDDLE_CUDA_CONSTANTS(X)                               \
  X(CUDA_SUCCESS, 0)                                           \
  X(CUDA_ERROR_INVALID_VALUE, 1)                               \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2)                               \
  X(CUDA_ERROR_NOT_INITIALIZED, 3)                             \
  X(CUDA_ERROR_DEINITIALIZED, 4)                               \
  X(CUDA_ERROR_STUB_LIBRARY, 34)                               \
  X(CUDA_ERROR_NO_DEVICE, 100)                                 \
  X(CUDA_ERROR_INVALID_CONTEXT, 201)                           \
  X(CUDA_ERROR_ECC_UNCORRECTABLE, 214)                         \
  X(CUDA_ERROR_CONTAINED, 226)                                 \
  X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                           \
  X(CUDA_ERROR_LAUNCH_TIMEOUT, 702)                            \
  X(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, 704)               \
  X(CUDA_ERROR_CONTEXT_IS_DESTROYED, 709)                      \
  X(CUDA_ERROR_ASSERT, 710)                                    \
  X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714)                      \
  X(CUDA_ERROR_ILLEGAL_INSTRUCTION, 715)                       \
  X(CUDA_ERROR_MISALIGNED_ADDRESS, 716)                        \
  X(CUDA_ERROR_INVALID_ADDRESS_SPACE, 717)                     \
  X(CUDA_ERROR_INVALID_PC, 718)                                \
  X(CUDA_ERROR_LAUNCH_FAILED, 719)                             \
  X(CUDA_ERROR_TENSOR_MEMORY_LEAK, 721)                        \
  X(CUDA_ERROR_MPS_CLIENT_TERMINATED, 810)                     \
  X(CUDA_ERROR_EXTERNAL_DEVICE, 911)                           \
  X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                    \
  X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3)                    \
  X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4)                    \
  X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)                     \
  X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 6)                     \
  X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 7)                     \
  X(CU_DEVICE_ATTRIBUTE_WARP_SIZE, 10)                         \
  X(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 12)           \
  X(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 13)                        \
  X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)              \
  X(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, 17)               \
  X(CU_DEVICE_ATTRIBUTE_INTEGRATED, 18)                        \
  X(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, 33)                        \
  X(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, 34)                     \
  X(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 38)                     \
  X(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT, 40)                \
  X(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, 50)                     \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)          \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)          \
  X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
  X(CU_EVENT_BLOCKING_SYNC, 1)                                 \
  X(CU_EVENT_DISABLE_TIMING, 2)                                \
  X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                \
  X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)        \
  X(CU_GET_PROC_ADDRESS_LEGACY_STREAM, 1)                      \
  X(CU_JIT_ERROR_LOG_BUFFER, 5)                                \
  X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                     \
  X(CU_MEMORYTYPE_HOST, 1)                                     \
  X(CU_MEMORYTYPE_DEVICE, 2)                                   \
  X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                       \
  X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                    \
  X(CU_STREAM_NON_BLOCKING, 1)                                 \
  X(CUDA_ERROR_NOT_READY, 600)

#define HEDDLE_DEFINE(name, value) inline constexpr Enumerator name = value;
HEDDLE_CUDA_CONSTANTS(HEDDLE_DEFINE)
#undef HEDDLE_DEFINE
inline constexpr unsigned pin_for_all_contexts = 1;  // CU_MEMHOSTREGISTER_PORTABLE, which is a macro.

// Our name, the driver's, the version of its signature that is current in CUDA 12.0, and its parameters.
#define HEDDLE_CUDA_FUNCTIONS(X)                                                                                    \
  X(init, cuInit, 2000, unsigned)                                                                                   \
  X(error_name, cuGetErrorName, 6000, CUresult, const char**)                                                       \
  X(device_count, cuDeviceGetCount, 2000, int*)                                                                     \
  X(device, cuDeviceGet, 2000, CUdevice*, int)                                                                      \
  X(device_name, cuDeviceGetName, 2000, char*, int, CUdevice)                                                       \
  X(device_attribute, cuDeviceGetAttribute, 2000, int*, Enumerator, CUdevice)                                       \
  X(device_memory, cuDeviceTotalMem, 3020, std::size_t*, CUdevice)                                                  \
  X(device_bus_id, cuDeviceGetPCIBusId, 4010, char*, int, CUdevice)                                                 \
  X(device_uuid, cuDeviceGetUuid, 11040, Uuid*, CUdevice)                                                           \
  X(can_access_peer, cuDeviceCanAccessPeer, 4000, int*, CUdevice, CUdevice)                                         \
  X(retain_context, cuDevicePrimaryCtxRetain, 7000, CUcontext*, CUdevice)                                           \
  X(context_id, cuCtxGetId, 12000, CUcontext, unsigned long long*)                                                  \
  X(set_context, cuCtxSetCurrent, 4000, CUcontext)                                                                  \
  X(push_context, cuCtxPushCurrent, 4000, CUcontext)                                                                \
  X(pop_context, cuCtxPopCurrent, 4000, CUcontext*)                                                                 \
  X(enable_peer, cuCtxEnablePeerAccess, 4000, CUcontext, unsigned)                                                  \
  X(memory_info, cuMemGetInfo, 3020, std::size_t*, std::size_t*)                                                    \
  X(allocate, cuMemAlloc, 3020, CUdeviceptr*, std::size_t)                                                          \
  X(free, cuMemFree, 3020, CUdeviceptr)                                                                             \
  X(pointer_attribute, cuPointerGetAttribute, 4000, void*, Enumerator, CUdeviceptr)                                 \
  X(address_range, cuMemGetAddressRange, 3020, CUdeviceptr*, std::size_t*, CUdeviceptr)                             \
  X(allocate_pinned, cuMemHostAlloc, 2020, void**, std::size_t, unsigned)                                           \
  X(pin, cuMemHostRegister, 6050, void*, std::size_t, unsigned)                                                     \
  X(unpin, cuMemHostUnregister, 4000, void*)                                                                        \
  X(copy_to_device, cuMemcpyHtoDAsync, 3020, CUdeviceptr, const void*, std::size_t, CUstream)                       \
  X(copy_to_host, cuMemcpyDtoHAsync, 3020, void*, CUdeviceptr, std::size_t, CUstream)                               \
  X(copy_on_device, cuMemcpyDtoDAsync, 3020, CUdeviceptr, CUdeviceptr, std::size_t, CUstream)                       \
  X(copy_from_peer, cuMemcpyPeerAsync, 4000, CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, std::size_t, CUstream) \
  X(copy_box, cuMemcpy3DAsync, 3020, const BoxCopy*, CUstream)                                                      \
  X(set_bytes, cuMemsetD8Async, 3020, CUdeviceptr, unsigned char, std::size_t, CUstream)                            \
  X(set_words, cuMemsetD32Async, 3020, CUdeviceptr, unsigned, std::size_t, CUstream)                                \
  X(create_stream, cuStreamCreate, 2000, CUstream*, unsigned)                                                       \
  X(synchronize_stream, cuStreamSynchronize, 2000, CUstream)                                                        \
  X(create_event, cuEventCreate, 2000, CUevent*, unsigned)                                                          \
  X(record_event, cuEventRecord, 2000, CUevent, CUstream)                                                           \
  X(event_time, cuEventElapsedTime, 2000, float*, CUevent, CUevent)                                                 \
  X(query_event, cuEventQuery, 2000, CUevent)                                                                       \
  X(synchronize_event, cuEventSynchronize, 2000, CUevent)                                                           \
  X(load_library, cuLibraryLoadData, 12000, CUlibrary*, const void*, Enumerator*, void**, unsigned, Enumerator*,    \
    void**, unsigned)                                                                                               \
  X(unload_library, cuLibraryUnload, 12000, CUlibrary)                                                              \
  X(library_kernel, cuLibraryGetKernel, 12000, CUkernel*, CUlibrary, const char*)                                   \
  X(kernel_function, cuKernelGetFunction, 12000, CUfunction*, CUkernel)                                             \
  X(function_attribute, cuFuncGetAttribute, 2020, int*, Enumerator, CUfunction)                                     \
  X(set_kernel_attribute, cuKernelSetAttribute, 12000, Enumerator, int, CUkernel, CUdevice)                         \
  X(launch, cuLaunchKernel, 4000, CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    CUstream, void**, void**)                                                                                       \
  X(create_graph, cuGraphCreate, 10000, CUgraph*, unsigned)                                                         \
  X(add_kernel_node, cuGraphAddKernelNode, 12000, CUgraphNode*, CUgraph, const CUgraphNode*, std::size_t,           \
    const KernelNode*)                                                                                              \
  X(instantiate_graph, cuGraphInstantiateWithFlags, 11040, CUgraphExec*, CUgraph, unsigned long long)               \
  X(destroy_graph, cuGraphDestroy, 10000, CUgraph)                                                                  \
  X(launch_graph, cuGraphLaunch, 10000, CUgraphExec, CUstream)                                                      \
  X(destroy_executable_graph, cuGraphExecDestroy, 10000, CUgraphExec)

using GetProcAddress = CUresult (*)(const char*, void**, int, unsigned long, Enumerator*);

}  // namespace heddle::cuda
