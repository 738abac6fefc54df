// The OpenCL platforms as contestants.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <fmt/format.h>

#include <CL/opencl.hpp>
#include <algorithm>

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

class OpenClQueue final : public Queue {
 public:
  OpenClQueue(const Workload& workload, const cl::Device& device)
      : context_(device), queue_(context_, device), program_(context_, workload.source) {
    program_.build();
  }

  void write(const std::string& name, std::span<const std::byte> contents) override {
    explained([&] {
      if (buffers_.contains(name))
        queue_.enqueueWriteBuffer(buffers_.at(name), CL_TRUE, 0, contents.size(), contents.data());
      else
        buffers_[name] = {context_, CL_MEM_COPY_HOST_PTR, contents.size(), const_cast<std::byte*>(contents.data())};
    });
  }

  std::function<void()> prepare(const Step& launch) override {
    return [this, kernel = explained([&] { return kernel_for(launch); }), global = range(launch.global),
            local = range(launch.local)] {
      explained([&] { queue_.enqueueNDRangeKernel(kernel, cl::NullRange, global, local); });
    };
  }

  void finish() override {
    explained([&] { queue_.finish(); });
  }

  void read(const std::string& name, std::span<std::byte> contents) override {
    explained([&] { queue_.enqueueReadBuffer(buffers_.at(name), CL_TRUE, 0, contents.size(), contents.data()); });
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

  cl::Context context_;
  cl::CommandQueue queue_;
  cl::Program program_;
  std::map<std::string, cl::Buffer> buffers_;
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
