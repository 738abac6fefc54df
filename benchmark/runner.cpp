#include "benchmark/runner.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <random>

namespace heddle::benchmark {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr Seconds least_time{1.0};
constexpr int least_runs = 2;

template <class Visitor>
void with_type(Element element, Visitor visit) {
  switch (element) {
    case Element::u8: return visit(cl_uchar{});
    case Element::u32: return visit(cl_uint{});
    case Element::f32: return visit(cl_float{});
    case Element::f64: return visit(cl_double{});
  }
}

cl::NDRange range(const std::vector<std::size_t>& sizes) {
  switch (sizes.size()) {
    case 0: return cl::NullRange;
    case 1: return {sizes[0]};
    case 2: return {sizes[0], sizes[1]};
    default: return {sizes[0], sizes[1], sizes[2]};
  }
}

class Runner {
 public:
  Runner(const Workload& workload, const cl::Device& device)
      : workload_(workload), context_(device), queue_(context_, device), program_(context_, workload.source) {
    program_.build();
    std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every platform must get the same data.
    for (const auto& [name, array] : workload.arrays) {
      with_type(array.element, [&]<class T>(T) {
        std::vector<T> data(array.count);
        std::ranges::generate(data,
                              [&] { return std::is_integral_v<T> ? T(random()) : T(double(random() >> 8) * 0x1p-24); });
        buffers_[name] = cl::Buffer(context_, CL_MEM_COPY_HOST_PTR, data.size() * sizeof(T), data.data());
      });
    }
    for (const Step& step : workload.setup) command(step)();
    queue_.finish();
    for (const Step& step : workload.timed) commands_.push_back(command(step));
  }

  Seconds run() {
    const Clock::time_point start = Clock::now();
    for (std::size_t turn = 0; turn < workload_.repeat; ++turn)
      for (const auto& enqueue : commands_) enqueue();
    queue_.finish();
    return Clock::now() - start;
  }

  std::vector<double> read(const std::string& name) {
    const Array& array = workload_.arrays.at(name);
    std::vector<double> values;
    with_type(array.element, [&]<class T>(T) {
      std::vector<T> data(array.count);
      queue_.enqueueReadBuffer(buffers_.at(name), CL_TRUE, 0, data.size() * sizeof(T), data.data());
      values.assign(data.begin(), data.end());
    });
    return values;
  }

 private:
  std::function<void()> command(const Step& step) {
    if (step.kernel.empty()) return [this] { queue_.finish(); };
    cl::Kernel kernel(program_, step.kernel.c_str());
    for (cl_uint index = 0; const std::string& argument : step.arguments) {
      if (buffers_.contains(argument))
        kernel.setArg(index, buffers_.at(argument));
      else if (argument.starts_with("local:"))
        kernel.setArg(index, cl::Local(std::stoul(argument.substr(argument.find(':') + 1))));
      else if (argument.find('.') != std::string::npos)
        kernel.setArg(index, std::stof(argument));
      else
        kernel.setArg(index, std::stoi(argument));
      ++index;
    }
    return [this, kernel, global = range(step.global), local = range(step.local)] {
      queue_.enqueueNDRangeKernel(kernel, cl::NullRange, global, local);
    };
  }

  const Workload& workload_;
  cl::Context context_;
  cl::CommandQueue queue_;
  cl::Program program_;
  std::map<std::string, cl::Buffer> buffers_;
  std::vector<std::function<void()>> commands_;
};

}  // namespace

Measurement measure(const Workload& workload, const cl::Device& device) {
  Runner runner(workload, device);
  runner.run();
  Measurement measurement;
  for (const auto& [name, share] : workload.checks) measurement.results[name] = runner.read(name);

  Seconds best = Seconds::max();
  const Clock::time_point start = Clock::now();
  for (int runs = 0; runs < least_runs || Clock::now() - start < least_time; ++runs)
    best = std::min(best, runner.run());
  measurement.seconds = best.count();
  return measurement;
}

}  // namespace heddle::benchmark
