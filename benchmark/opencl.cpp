// The OpenCL platforms as contestants.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <fmt/format.h>

#include <CL/opencl.hpp>
#include <algorithm>
#include <cstring>
#include <type_traits>

#include "benchmark/runner.h"

namespace heddle::benchmark {
namespace {

template <class Body>
auto explained(Body body) try {
  return body();
} catch (const cl::BuildError& error) {
  throw std::runtime_error(error.getBuildLog().at(0).second);
} catch (const cl::Error& error) {
  throw std::runtime_error(fmt::format("{} gave error {}", error.what(), error.err()));
}

cl::NDRange range(const std::vector<std::size_t>& sizes) {
  switch (sizes.size()) {
    case 0: return cl::NullRange;
    case 1: return {sizes[0]};
    case 2: return {sizes[0], sizes[1]};
    default: return {sizes[0], sizes[1], sizes[2]};
  }
}

// A recording by cl_khr_command_buffer. The extension is provisional, but these calls are the same in each revision.
class CommandBuffer {
 public:
  explicit CommandBuffer(const cl::CommandQueue& queue)
      : platform_(queue.getInfo<CL_QUEUE_DEVICE>().getInfo<CL_DEVICE_PLATFORM>()),
        enqueue_(find<decltype(clEnqueueCommandBufferKHR)>("clEnqueueCommandBufferKHR")),
        handle_(nullptr, find<decltype(clReleaseCommandBufferKHR)>("clReleaseCommandBufferKHR")) {
    cl_int status = CL_SUCCESS;
    handle_.reset(find<decltype(clCreateCommandBufferKHR)>("clCreateCommandBufferKHR")(1, &queue(), nullptr, &status));
    check_status(status, "clCreateCommandBufferKHR");
  }

  // It follows the launch that was added before.
  void add(const cl::Kernel& kernel, const Step& launch) {
    const cl_sync_point_khr before = last_;
    const bool is_first = kernels_.empty();
    check_status(find<decltype(clCommandNDRangeKernelKHR)>("clCommandNDRangeKernelKHR")(
                     handle_.get(), nullptr, nullptr, kernel(), static_cast<cl_uint>(launch.global.size()), nullptr,
                     launch.global.data(), launch.local.empty() ? nullptr : launch.local.data(), is_first ? 0 : 1,
                     is_first ? nullptr : &before, &last_, nullptr),
                 "clCommandNDRangeKernelKHR");
    kernels_.push_back(kernel);
  }

  void finalise() {
    check_status(find<decltype(clFinalizeCommandBufferKHR)>("clFinalizeCommandBufferKHR")(handle_.get()),
                 "clFinalizeCommandBufferKHR");
  }

  void enqueue() {
    check_status(enqueue_(0, nullptr, handle_.get(), 0, nullptr, nullptr), "clEnqueueCommandBufferKHR");
  }

 private:
  static void check_status(cl_int status, const char* name) {
    if (status != CL_SUCCESS) throw cl::Error(status, name);
  }

  template <class Function>
  Function* find(const char* name) const {
    void* function = clGetExtensionFunctionAddressForPlatform(platform_(), name);
    if (!function) throw std::runtime_error(fmt::format("it offers command-buffers, but has no {}", name));
    return reinterpret_cast<Function*>(function);
  }

  cl::Platform platform_;
  decltype(&clEnqueueCommandBufferKHR) enqueue_;
  std::vector<cl::Kernel> kernels_;
  std::unique_ptr<std::remove_pointer_t<cl_command_buffer_khr>, decltype(&clReleaseCommandBufferKHR)> handle_;
  cl_sync_point_khr last_ = 0;
};

void copy_through_map(const cl::CommandQueue& queue, const cl::Buffer& buffer, bool is_read,
                      std::span<std::byte> host) {
  void* mapped =
      queue.enqueueMapBuffer(buffer, CL_TRUE, is_read ? CL_MAP_READ : CL_MAP_WRITE_INVALIDATE_REGION, 0, host.size());
  std::memcpy(is_read ? host.data() : mapped, is_read ? mapped : host.data(), host.size());
  queue.enqueueUnmapMemObject(buffer, mapped);
}

void enqueue_transfer(const cl::CommandQueue& queue, const cl::Buffer& buffer, const Transfer& transfer,
                      std::span<std::byte> host) {
  if (transfer.way == Transfer::Way::map) return copy_through_map(queue, buffer, transfer.is_read, host);
  const cl_bool blocks = transfer.way != Transfer::Way::async;
  const cl::array<std::size_t, 3> origin{};
  const cl::array<std::size_t, 3> region{transfer.host_pitch, transfer.rows, 1};
  if (transfer.way == Transfer::Way::rectangle && transfer.is_read)
    queue.enqueueReadBufferRect(buffer, blocks, origin, origin, region, transfer.buffer_pitch, 0, 0, 0, host.data());
  else if (transfer.way == Transfer::Way::rectangle)
    queue.enqueueWriteBufferRect(buffer, blocks, origin, origin, region, transfer.buffer_pitch, 0, 0, 0, host.data());
  else if (transfer.is_read)
    queue.enqueueReadBuffer(buffer, blocks, 0, host.size(), host.data());
  else
    queue.enqueueWriteBuffer(buffer, blocks, 0, host.size(), host.data());
}

class OpenClQueue final : public Queue {
 public:
  OpenClQueue(const Workload& workload, const cl::Device& device)
      : device_(device), context_(device), program_(context_, workload.source) {
    while (queues_.size() < workload.queues) queues_.emplace_back(context_, device);
    program_.build();
  }

  // An error here has been reported by another call.
  ~OpenClQueue() override {
    for (const cl::CommandQueue& queue : queues_) clFinish(queue());
    for (const auto& [buffer, mapped] : pinned_)
      clEnqueueUnmapMemObject(queues_[0](), buffer(), mapped, 0, nullptr, nullptr);
    clFinish(queues_[0]());
  }

  void write(const std::string& name, std::span<const std::byte> contents) override {
    explained([&] {
      if (buffers_.contains(name))
        queues_[0].enqueueWriteBuffer(buffers_.at(name), CL_TRUE, 0, contents.size(), contents.data());
      else
        buffers_[name] = {context_, CL_MEM_COPY_HOST_PTR, contents.size(), const_cast<std::byte*>(contents.data())};
    });
  }

  std::function<void()> prepare(const Step& launch) override {
    return [queue = queues_.at(launch.queue), kernel = explained([&] { return kernel_for(launch); }),
            global = range(launch.global), local = range(launch.local)] {
      explained([&] { queue.enqueueNDRangeKernel(kernel, cl::NullRange, global, local); });
    };
  }

  std::function<void()> prepare_transfer(const Transfer& transfer, std::size_t queue,
                                         std::span<std::byte> host) override {
    return [queue = queues_.at(queue), buffer = buffers_.at(transfer.buffer), transfer, host] {
      explained([&] { enqueue_transfer(queue, buffer, transfer, host); });
    };
  }

  std::function<void()> record(const Step& replay) override {
    return explained([&]() -> std::function<void()> {
      if (device_.getInfo<CL_DEVICE_EXTENSIONS>().find("cl_khr_command_buffer") == std::string::npos) return {};
      const auto commands = std::make_shared<CommandBuffer>(queues_.at(replay.queue));
      for (const Step& launch : replay.replayed) commands->add(kernel_for(launch), launch);
      commands->finalise();
      return [commands] { explained([&] { commands->enqueue(); }); };
    });
  }

  // As NVIDIA's guide has it: a buffer that stays mapped, and that no command names.
  std::span<std::byte> pin(std::size_t bytes) override {
    return explained([&] {
      const cl::Buffer buffer(context_, CL_MEM_ALLOC_HOST_PTR, bytes);
      void* mapped = queues_[0].enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes);
      pinned_.emplace_back(buffer, mapped);
      return std::span(static_cast<std::byte*>(mapped), bytes);
    });
  }

  void finish() override {
    explained([&] {
      for (const cl::CommandQueue& later : std::span(queues_).subspan(1)) later.flush();
      for (const cl::CommandQueue& queue : queues_) queue.finish();
    });
  }

  void read(const std::string& name, std::span<std::byte> contents) override {
    explained([&] { queues_[0].enqueueReadBuffer(buffers_.at(name), CL_TRUE, 0, contents.size(), contents.data()); });
  }

 private:
  cl::Kernel kernel_for(const Step& launch) const {
    cl::Kernel kernel(program_, launch.kernel.c_str());
    for (cl_uint index = 0; const std::string& argument : launch.arguments) {
      if (buffers_.contains(argument))
        kernel.setArg(index, buffers_.at(argument));
      else if (const std::optional<std::size_t> bytes = local_bytes(argument))
        kernel.setArg(index, cl::Local(*bytes));
      else
        kernel.setArg(index, number_bits(argument));
      ++index;
    }
    return kernel;
  }

  cl::Device device_;
  cl::Context context_;
  std::vector<cl::CommandQueue> queues_;
  cl::Program program_;
  std::map<std::string, cl::Buffer> buffers_;
  std::vector<std::pair<cl::Buffer, void*>> pinned_;
};

std::vector<Contestant> list_platforms() {
  std::vector<cl::Platform> platforms;
  if (cl_uint count = 0; clGetPlatformIDs(0, nullptr, &count) == CL_SUCCESS && count > 0) cl::Platform::get(&platforms);
  std::vector<Contestant> contestants;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    if (devices.empty()) continue;
    const auto open = [device = devices.front()](const Workload& workload) {
      return explained([&] { return std::make_unique<OpenClQueue>(workload, device); });
    };
    const std::string name = platform.getInfo<CL_PLATFORM_NAME>();
    contestants.insert(name == "Heddle" ? contestants.begin() : contestants.end(),
                       {name + " " + devices.front().getInfo<CL_DRIVER_VERSION>(), open});
  }
  if (contestants.empty()) throw std::runtime_error("the loader lists no device");
  return contestants;
}

}  // namespace

std::vector<Contestant> opencl_contestants() { return explained(list_platforms); }

}  // namespace heddle::benchmark
