#include "tests/standin/testing.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

namespace heddle::standin::testing {

void in_new_process(const Environment& environment, const std::function<void()>& test) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
    test();
    std::fflush(nullptr);
    _exit(::testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

void on_gpu(const Environment& environment, const std::function<void()>& test) {
  in_new_process(environment, [&] {
    ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
    use_device(0);
    test();
  });
}

CUcontext use_device(CUdevice device) {
  CUcontext context = nullptr;
  EXPECT_OK(cuDevicePrimaryCtxRetain(&context, device));
  EXPECT_OK(cuCtxSetCurrent(context));
  return context;
}

CUdeviceptr allocate(std::size_t bytes) {
  CUdeviceptr address = 0;
  EXPECT_OK(cuMemAlloc(&address, bytes));
  return address;
}

CUstream create_stream() {
  CUstream stream = nullptr;
  EXPECT_OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  return stream;
}

std::string module_text(const std::string& body, const std::string& declarations, const std::string& bounds) {
  return fmt::format(R"(.version 6.3
.target sm_75
.address_size 64
{}
.visible .entry k(.param .u64 words) {} {{
  .reg .pred %p<12>; .reg .b16 %rs<12>; .reg .b32 %r<12>; .reg .b64 %rd<12>;
  ld.param.u64 %rd9, [words]; mov.u32 %r9, %tid.x; mad.wide.u32 %rd8, %r9, 4, %rd9;
  {}
  ret;
}})",
                     declarations, bounds, body);
}

CUfunction load_kernel(const std::string& text) {
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  EXPECT_OK(cuModuleLoadData(&module, text.c_str())) << text;
  EXPECT_OK(cuModuleGetFunction(&kernel, module, "k"));
  return kernel;
}

CUresult launch(CUfunction kernel, CUdeviceptr parameter, Shape shape, CUstream stream) {
  void* parameters[] = {&parameter};
  return cuLaunchKernel(kernel, shape.blocks, 1, 1, shape.threads, 1, 1, shape.shared_bytes, stream, parameters,
                        nullptr);
}

Outcome run(const std::string& text, std::size_t words, Shape shape) {
  const CUdeviceptr address = allocate(4 * words);
  EXPECT_OK(cuMemsetD32Async(address, 0, words, nullptr));
  EXPECT_OK(launch(load_kernel(text), address, shape));
  Outcome outcome{CUDA_SUCCESS, std::vector<std::uint32_t>(words)};
  outcome.result = cuMemcpyDtoH(outcome.words.data(), address, 4 * words);
  return outcome;
}

}  // namespace heddle::standin::testing
