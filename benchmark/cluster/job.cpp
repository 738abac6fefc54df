// heddle-cluster-job compute|stencil|chain|transfer COUNT: the OpenCL program that `race` runs. It prints a time in
// seconds, and a digest of its results.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>

#include "support/text.h"

namespace {

constexpr const char* source = R"(
  kernel void compute(global uint* values) {
    uint x = values[get_global_id(0)];
    for (int i = 0; i < 24000; ++i) x = (x ^ x >> 7) * 2654435761u + i;
    values[get_global_id(0)] = x;
  }
  kernel void stencil(global const uint* from, global uint* to, int side) {
    int x = get_global_id(0), y = get_global_id(1);
    to[y * side + x] = from[max(y - 1, 0) * side + x] + 3 * from[y * side + x] + 5 * from[min(y + 1, side - 1) * side + x];
  }
  kernel void increment(global uint* values) { ++values[get_global_id(0)]; }
)";

constexpr std::size_t side = 4096;

double seconds_for(const std::function<void()>& action) {
  const auto began = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

// The first few runs are for compiling and learning.
double median_seconds(int count, const std::function<void()>& action) {
  for (int run = 0; run < 3; ++run) action();
  std::vector<double> times(static_cast<std::size_t>(count));
  for (double& time : times) time = seconds_for(action);
  std::ranges::sort(times);
  return times[times.size() / 2];
}

double run(const std::string& job, int count, std::vector<cl_uint>& values) {
  const cl::Program program(source, true);
  values.resize(job == "compute" ? 1 << 18 : job == "chain" ? 1 : side * side);
  std::iota(values.begin(), values.end(), 0);
  cl::Buffer buffer(values.begin(), values.end(), false);
  const std::size_t bytes = values.size() * sizeof(cl_uint);
  const auto read = [&] { cl::enqueueReadBuffer(buffer, CL_TRUE, 0, bytes, values.data()); };

  if (job == "stencil") {
    cl::KernelFunctor<cl::Buffer, cl::Buffer, cl_int> step(program, job);
    cl::Buffer next(CL_MEM_READ_WRITE, bytes);
    return seconds_for([&] {
      for (int done = 0; done < count; ++done, std::swap(buffer, next))
        step(cl::EnqueueArgs(cl::NDRange(side, side)), buffer, next, side);
      read();
    });
  }
  cl::KernelFunctor<cl::Buffer> kernel(program, job == "compute" ? job : "increment");
  const int launches = job == "chain" ? 1000 : 1;
  return median_seconds(count, [&] {
    if (job == "transfer") cl::enqueueWriteBuffer(buffer, CL_TRUE, 0, bytes, values.data());
    for (int done = 0; done < launches; ++done) kernel(cl::EnqueueArgs(cl::NDRange(values.size())), buffer);
    read();
  });
}

}  // namespace

int main(int count, char** arguments) try {
  const std::vector<std::string> jobs{"compute", "stencil", "chain", "transfer"};
  const int times = count == 3 ? heddle::parse_number<int>(arguments[2]).value_or(0) : 0;
  if (times < 1 || std::ranges::count(jobs, arguments[1]) == 0)
    throw std::invalid_argument("give compute, stencil, chain or transfer, and a count");
  std::vector<cl_uint> values;
  const double seconds = run(arguments[1], times, values);
  const auto fold = [](cl_uint digest, cl_uint value) { return digest * 31 + value; };
  std::printf("%f %x\n", seconds, std::accumulate(values.begin(), values.end(), 0U, fold));
} catch (const std::exception& error) {
  std::fprintf(stderr, "heddle-cluster-job: %s\n", error.what());
  return 1;
}
