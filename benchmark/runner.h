// Runs a workload on one OpenCL device.
#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include "benchmark/workload.h"

namespace heddle::benchmark {

struct Measurement {
  double seconds = 0;                                  // The best of the runs after the first.
  std::map<std::string, std::vector<double>> results;  // The checked arrays, after the first run.
};

Measurement measure(const Workload& workload, const cl::Device& device);

}  // namespace heddle::benchmark
