// The workloads' kernels as CUDA, for a GPU host that lacks NVIDIA's OpenCL driver.
#include <cuda.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <stdexcept>

#include "benchmark/runner.h"

// cuda.h turns each name into that of the function's current version.
#define CALL(function, ...) CALL_VERSIONED(function, __VA_ARGS__)
#define CALL_VERSIONED(function, ...)                                                     \
  check(#function, [&] {                                                                  \
    static const auto pointer = reinterpret_cast<decltype(&(function))>(find(#function)); \
    return pointer(__VA_ARGS__);                                                          \
  }())

namespace heddle::benchmark {
namespace {

void* find(const char* name) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  void* function = driver ? dlsym(driver, name) : nullptr;
  if (!function) throw std::runtime_error(dlerror());
  return function;
}

void check(const char* name, CUresult result) {
  if (result != CUDA_SUCCESS) throw std::runtime_error(fmt::format("{} gave error {}", name, static_cast<int>(result)));
}

using Sizes = std::array<unsigned, 3>;

Sizes sizes_of(const std::vector<std::size_t>& given) {
  Sizes sizes{1, 1, 1};
  std::ranges::transform(given, sizes.begin(), [](std::size_t size) { return static_cast<unsigned>(size); });
  return sizes;
}

// The customary 256 threads, or 32 by 8, or the nearest that divides the range: the kernels have no guards.
Sizes block_for(const Sizes& global) {
  Sizes block = global[1] == 1 ? Sizes{256, 1, 1} : Sizes{32, 8, 1};
  for (std::size_t axis = 0; axis < block.size(); ++axis)
    while (global[axis] % block[axis] != 0) --block[axis];
  return block;
}

void copy_rectangle(const Transfer& transfer, CUdeviceptr buffer, void* host, CUstream stream) {
  const bool is_read = transfer.is_read;
  // The driver takes each side's address from the member that suits its type.
  const CUDA_MEMCPY2D copy{.srcMemoryType = is_read ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
                           .srcHost = host,
                           .srcDevice = buffer,
                           .srcPitch = is_read ? transfer.buffer_pitch : transfer.host_pitch,
                           .dstMemoryType = is_read ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
                           .dstHost = host,
                           .dstDevice = buffer,
                           .dstPitch = is_read ? transfer.host_pitch : transfer.buffer_pitch,
                           .WidthInBytes = transfer.host_pitch,
                           .Height = transfer.rows};
  CALL(cuMemcpy2DAsync, &copy, stream);
}

void start_copy(const Transfer& transfer, CUdeviceptr buffer, std::span<std::byte> host, CUstream stream) {
  if (transfer.way == Transfer::Way::rectangle)
    copy_rectangle(transfer, buffer, host.data(), stream);
  else if (transfer.is_read)
    CALL(cuMemcpyDtoHAsync, host.data(), buffer, host.size(), stream);
  else
    CALL(cuMemcpyHtoDAsync, buffer, host.data(), host.size(), stream);
}

class CudaQueue final : public Queue {
 public:
  CudaQueue(CUmodule module, const Workload& workload) : module_(module), prefix_(workload.name + "_") {
    std::ranges::replace(prefix_, '-', '_');
    while (streams_.size() < workload.queues) CALL(cuStreamCreate, &streams_.emplace_back(), CU_STREAM_NON_BLOCKING);
  }

  ~CudaQueue() override try {
    finish();
    for (CUstream stream : streams_) CALL(cuStreamDestroy, stream);
    for (void* memory : pinned_) CALL(cuMemFreeHost, memory);
    for (const auto& [name, address] : buffers_) CALL(cuMemFree, address);
  } catch (const std::exception&) {
    return;  // An error that sticks has been reported by another call.
  }

  void write(const std::string& name, std::span<const std::byte> contents) override {
    if (!buffers_.contains(name)) CALL(cuMemAlloc, &buffers_[name], contents.size());
    CALL(cuMemcpyHtoDAsync, buffers_[name], contents.data(), contents.size(), streams_[0]);
    finish();
  }

  std::function<void()> prepare(const Step& launch) override {
    CUfunction kernel = nullptr;
    CALL(cuModuleGetFunction, &kernel, module_, (prefix_ + launch.kernel).c_str());
    unsigned shared_bytes = 0;
    std::vector<std::uint64_t> values;  // The driver reads as many of the low bytes as each parameter has.
    for (const std::string& argument : launch.arguments) {
      const std::optional<std::size_t> local = local_bytes(argument);
      values.push_back(buffers_.contains(argument) ? buffers_[argument] : local ? shared_bytes : number_bits(argument));
      shared_bytes += static_cast<unsigned>((local.value_or(0) + 15) / 16 * 16);
    }
    const Sizes global = sizes_of(launch.global);
    const Sizes block = launch.local.empty() ? block_for(global) : sizes_of(launch.local);
    return [=, stream = streams_.at(launch.queue), pointers = std::vector<void*>(values.size())]() mutable {
      std::ranges::transform(values, pointers.begin(), [](std::uint64_t& value) { return &value; });
      CALL(cuLaunchKernel, kernel, global[0] / block[0], global[1] / block[1], global[2] / block[2], block[0], block[1],
           block[2], shared_bytes, stream, pointers.data(), nullptr);
    };
  }

  std::function<void()> prepare_transfer(const Transfer& transfer, std::size_t queue,
                                         std::span<std::byte> host) override {
    const CUdeviceptr buffer = buffers_.at(transfer.buffer);
    CUstream stream = streams_.at(queue);
    if (transfer.way != Transfer::Way::map) {
      return [=] {
        start_copy(transfer, buffer, host, stream);
        if (transfer.way != Transfer::Way::async) CALL(cuStreamSynchronize, stream);
      };
    }
    // A map is a pinned copy of the buffer.
    return [=, mapped = pin(host.size())] {
      if (transfer.is_read) start_copy(transfer, buffer, mapped, stream);
      CALL(cuStreamSynchronize, stream);
      std::memcpy((transfer.is_read ? host : mapped).data(), (transfer.is_read ? mapped : host).data(), host.size());
      if (!transfer.is_read) start_copy(transfer, buffer, mapped, stream);
    };
  }

  std::span<std::byte> pin(std::size_t bytes) override {
    void* memory = nullptr;
    CALL(cuMemAllocHost, &memory, bytes);
    pinned_.push_back(memory);
    return {static_cast<std::byte*>(memory), bytes};
  }

  void finish() override {
    for (CUstream stream : streams_) CALL(cuStreamSynchronize, stream);
  }

  void read(const std::string& name, std::span<std::byte> contents) override {
    CALL(cuMemcpyDtoHAsync, contents.data(), buffers_.at(name), contents.size(), streams_[0]);
    finish();
  }

 private:
  CUmodule module_;
  std::string prefix_;
  std::vector<CUstream> streams_;
  std::vector<void*> pinned_;
  std::map<std::string, CUdeviceptr> buffers_;
};

}  // namespace

Contestant cuda_contestant(const std::string& ptx) {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CALL(cuInit, 0);
  CALL(cuDeviceGet, &device, 0);
  CALL(cuDevicePrimaryCtxRetain, &context, device);
  CALL(cuCtxSetCurrent, context);
  CALL(cuModuleLoadData, &module, ptx.c_str());
  return {"the same kernels as CUDA", [=](const Workload& workload) {
            CALL(cuCtxSetCurrent, context);
            return std::make_unique<CudaQueue>(module, workload);
          }};
}

}  // namespace heddle::benchmark
