// What the stand-in's tests share. They go through the driver API alone.
#pragma once

#include <cuda.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#define EXPECT_OK(call) EXPECT_EQ(call, CUDA_SUCCESS)

namespace heddle::standin::testing {

using Environment = std::map<std::string, std::string>;

// Settings are read once and errors stick, so each test has a process of its own.
void in_new_process(const Environment& environment, const std::function<void()>& test);
// The same, with the first device's context current.
void on_gpu(const Environment& environment, const std::function<void()>& test);

CUcontext use_device(CUdevice device);
CUdeviceptr allocate(std::size_t bytes);
CUstream create_stream();

// A module whose entry `k` has the registers %p, %rs, %r and %rd, twelve of each. %rd9 holds its one parameter,
// %r9 the thread's x, and %rd8 the address of the parameter's word at that index.
std::string module_text(const std::string& body, const std::string& declarations = "", const std::string& bounds = "");
CUfunction load_kernel(const std::string& text);

struct Shape {
  unsigned threads = 1;
  unsigned blocks = 1;
  unsigned shared_bytes = 0;
};

CUresult launch(CUfunction kernel, CUdeviceptr parameter, Shape shape = {}, CUstream stream = nullptr);

struct Outcome {
  CUresult result;
  std::vector<std::uint32_t> words;
};

// Runs the module's kernel on that many words, which start as zeros.
Outcome run(const std::string& text, std::size_t words, Shape shape = {});

}  // namespace heddle::standin::testing
