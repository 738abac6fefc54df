// The driver API's rules, as NVIDIA documents them.
#include <unistd.h>

#include <thread>

#include "tests/standin/testing.h"

namespace heddle::standin::testing {
namespace {

// Its stream stays busy until open() is called.
class Gate {
 public:
  explicit Gate(CUstream stream) {
    EXPECT_OK(cuMemAllocHost(reinterpret_cast<void**>(&flag_), sizeof *flag_));
    *flag_ = 0;
    const std::string spin = "spin: atom.or.b32 %r0, [%rd9], 0; setp.eq.u32 %p0, %r0, 0; @%p0 bra spin;";
    EXPECT_OK(launch(load_kernel(module_text(spin)), reinterpret_cast<CUdeviceptr>(flag_), {}, stream));
  }
  void open() { std::atomic_ref<std::uint32_t>(*flag_).store(1); }

 private:
  std::uint32_t* flag_ = nullptr;
};

TEST(Driver, CallsNeedInitialisationAndACurrentContext) {
  in_new_process({{"STANDIN_GPUS", " 3\r"}}, [] {
    int count = 0;
    CUdeviceptr address = 0;
    EXPECT_EQ(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
    EXPECT_OK(cuInit(0));
    EXPECT_OK(cuDeviceGetCount(&count));
    EXPECT_EQ(count, 3);
    use_device(2);
    std::thread([&] { EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_INVALID_CONTEXT); }).join();
    EXPECT_OK(cuMemAlloc(&address, 4));
    EXPECT_OK(cuDevicePrimaryCtxRelease(2));
    EXPECT_EQ(cuMemFree(address), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  });
}

TEST(Driver, NoDevicesOrABadSettingFailInitialisation) {
  in_new_process({{"STANDIN_GPUS", "0"}}, [] { EXPECT_EQ(cuInit(0), CUDA_ERROR_NO_DEVICE); });
  in_new_process({{"STANDIN_MEMORY", "lots"}}, [] {
    ::testing::internal::CaptureStderr();
    EXPECT_EQ(cuInit(0), CUDA_ERROR_INVALID_VALUE);
    EXPECT_THAT(::testing::internal::GetCapturedStderr(), ::testing::HasSubstr("STANDIN_MEMORY='lots'"));
  });
}

TEST(Driver, ItIsGoneInAForkedChildAndInEarlierExitHandlers) {
  on_gpu({}, [] { in_new_process({}, [] { EXPECT_EQ(cuInit(0), CUDA_ERROR_NOT_INITIALIZED); }); });
  in_new_process({}, [] {
    std::atexit([] { _exit(cuCtxSynchronize() == CUDA_ERROR_DEINITIALIZED ? 0 : 1); });
    cuInit(0);
    std::exit(2);
  });
}

TEST(Driver, EntryPointsAreFoundByNameAndVersion) {
  in_new_process({}, [] {
    void* function = nullptr;
    CUdriverProcAddressQueryResult status{};
    EXPECT_OK(cuGetProcAddress("cuMemAlloc", &function, 12000, 0, &status));
    EXPECT_EQ(function, reinterpret_cast<void*>(&cuMemAlloc_v2));
    EXPECT_OK(cuGetProcAddress("cuMemAlloc_v2", &function, 12000, 0, &status));
    EXPECT_EQ(function, nullptr);
    EXPECT_EQ(status, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    EXPECT_EQ(cuGetProcAddress("cuInit", &function, 12010, 0, &status), CUDA_ERROR_INVALID_VALUE);
  });
}

TEST(Driver, DeviceMemoryIsLimitedCheckedAndOutOfTheHostsReach) {
  on_gpu({{"STANDIN_GPUS", "2"}, {"STANDIN_MEMORY", "1k,1M"}}, [] {
    const CUdeviceptr address = allocate(1000);
    CUdeviceptr other = 0;
    std::uint32_t word = 0;
    EXPECT_EQ(cuMemAlloc(&other, 25), CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_EQ(cuMemcpyDtoH(&word, address + 997, 4), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuMemsetD32Async(address + 2, 0, 1, nullptr), CUDA_ERROR_INVALID_VALUE);
    EXPECT_OK(cuMemGetAddressRange(&other, nullptr, address + 999));
    EXPECT_EQ(other, address);
    EXPECT_EQ(cuMemGetAddressRange(&other, nullptr, address + 1000), CUDA_ERROR_NOT_FOUND);
    int ends[2];
    ASSERT_EQ(pipe(ends), 0);
    EXPECT_EQ(write(ends[1], reinterpret_cast<void*>(address), 1), -1);
    EXPECT_EQ(errno, EFAULT);
    EXPECT_OK(cuMemFree(address));
    EXPECT_EQ(cuMemFree(address), CUDA_ERROR_INVALID_VALUE);
    allocate(1024);
    use_device(1);
    allocate(1 << 20);
  });
}

TEST(Driver, WorkRunsLateAndInOrderAndEventsJoinStreams) {
  on_gpu({}, [] {
    const CUdeviceptr address = allocate(4);
    CUstream writer = create_stream(), reader = create_stream();
    CUevent written = nullptr;
    std::uint32_t from = 1, to = 0;
    Gate gate(writer);
    EXPECT_OK(cuEventCreate(&written, 0));
    EXPECT_OK(cuMemcpyHtoDAsync(address, &from, 4, writer));
    EXPECT_OK(cuEventRecord(written, writer));
    EXPECT_OK(cuStreamWaitEvent(reader, written, 0));
    EXPECT_OK(cuMemcpyDtoHAsync(&to, address, 4, reader));
    float milliseconds = 0;
    EXPECT_EQ(cuEventQuery(written), CUDA_ERROR_NOT_READY);
    EXPECT_EQ(cuEventElapsedTime(&milliseconds, written, written), CUDA_ERROR_NOT_READY);
    EXPECT_EQ(cuStreamQuery(reader), CUDA_ERROR_NOT_READY);
    from = 2;
    gate.open();
    EXPECT_OK(cuStreamSynchronize(reader));
    EXPECT_OK(cuEventQuery(written));
    EXPECT_EQ(to, 2U);
  });
}

TEST(Driver, FreeingMemoryUnderPendingWorkIsAnErrorThatSticksToItsContext) {
  on_gpu({{"STANDIN_GPUS", "2"}}, [] {
    CUdeviceptr address = allocate(4);
    Gate gate(nullptr);
    EXPECT_OK(cuMemsetD8Async(address, 0, 4, nullptr));
    EXPECT_OK(cuMemFree(address));
    gate.open();
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
    EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_ILLEGAL_ADDRESS);
    use_device(1);
    EXPECT_OK(cuMemAlloc(&address, 4));
  });
}

TEST(Driver, AKernelReachesAnotherDeviceOnlyAsItsPeer) {
  for (const bool enabled : {false, true})
    on_gpu({{"STANDIN_GPUS", "2"}}, [&] {
      CUcontext first = use_device(0);
      const CUdeviceptr address = allocate(4);
      CUstream foreign = create_stream();
      use_device(1);
      CUfunction kernel = load_kernel(module_text("st.global.u32 [%rd9], 1;"));
      EXPECT_EQ(launch(kernel, address, {}, foreign), CUDA_ERROR_INVALID_HANDLE);
      if (enabled) EXPECT_OK(cuCtxEnablePeerAccess(first, 0));
      EXPECT_OK(launch(kernel, address));
      EXPECT_EQ(cuCtxSynchronize(), enabled ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_ADDRESS);
    });
}

TEST(Driver, LaunchesHaveLimits) {
  on_gpu({{"STANDIN_REGISTERS", "128"}}, [] {
    CUfunction kernel = load_kernel(module_text(""));
    CUdeviceptr parameter = 0;
    std::size_t size = sizeof parameter;
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &parameter, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    EXPECT_OK(cuLaunchKernel(kernel, 1, 1, 1, 8, 1, 64, 0, nullptr, nullptr, extra));
    EXPECT_EQ(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 65, 0, nullptr, nullptr, extra), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuLaunchKernel(kernel, 1, 65536, 1, 1, 1, 1, 0, nullptr, nullptr, extra), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(launch(kernel, 0, {513}), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    EXPECT_EQ(launch(kernel, 0, {1, 1, 49153}), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 65537),
              CUDA_ERROR_INVALID_VALUE);
    EXPECT_OK(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 65536));
    EXPECT_OK(launch(kernel, 0, {1, 1, 65536}));
    EXPECT_EQ(launch(load_kernel(module_text("", "", ".maxntid 64, 1, 1")), 0, {65}), CUDA_ERROR_INVALID_VALUE);
  });
}

TEST(Driver, OccupancyFollowsRegistersAndSharedMemory) {
  on_gpu({{"STANDIN_REGISTERS", "128"}}, [] {
    CUfunction kernel = load_kernel(module_text(""));
    int blocks = 0, threads = 0;
    EXPECT_OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 100, 0));
    EXPECT_EQ(blocks, 4);
    EXPECT_OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 100, 30 << 10));
    EXPECT_EQ(blocks, 2);
    EXPECT_OK(cuOccupancyMaxPotentialBlockSize(&blocks, &threads, kernel, nullptr, 0, 300));
    EXPECT_EQ(std::pair(blocks, threads), std::pair(8, 256));
  });
}

TEST(Driver, EachDeviceHasABusId) {
  on_gpu({{"STANDIN_GPUS", "12"}}, [] {
    char text[13];
    EXPECT_OK(cuDeviceGetPCIBusId(text, sizeof text, 11));
    EXPECT_STREQ(text, "0000:0C:00.0");
  });
}

TEST(Driver, PtxNewerThanTheDriverIsRefused) {
  on_gpu({{"STANDIN_SAVE_PTX", ""}}, [] {
    CUmodule module = nullptr;
    EXPECT_OK(cuModuleLoadData(&module, ".version 8.0 .target sm_75 .address_size 64"));
    EXPECT_EQ(cuModuleLoadData(&module, ".version 8.1 .target sm_75 .address_size 64"),
              CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  });
}

TEST(Driver, ErrorsCanBeInjected) {
  on_gpu({{"STANDIN_FAIL", "cuMemAlloc:2:2"}}, [] {
    CUdeviceptr address = 0;
    for (const CUresult expected : {CUDA_SUCCESS, CUDA_ERROR_OUT_OF_MEMORY, CUDA_SUCCESS})
      EXPECT_EQ(cuMemAlloc(&address, 4), expected);
  });
  on_gpu({{"STANDIN_FAIL", "*:4+:999"}}, [] {
    for (int call = 0; call < 2; ++call) EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_UNKNOWN);
  });
  on_gpu({{"STANDIN_FAIL", "kernel:2:716"}}, [] {
    for (const CUresult expected : {CUDA_SUCCESS, CUDA_ERROR_MISALIGNED_ADDRESS})
      EXPECT_EQ(run(module_text(""), 1).result, expected);
  });
}

}  // namespace
}  // namespace heddle::standin::testing
