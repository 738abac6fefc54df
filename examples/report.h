// How the examples end, and whether they use their CUDA functions.
#pragma once

#include <cstdio>
#include <exception>

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>

// NVIDIA's runtime needs a newer driver than Heddle does.
inline bool cuda_runtime_works() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error != cudaSuccess) std::printf("No CUDA functions: %s.\n", cudaGetErrorString(error));
  return error == cudaSuccess;
}
#endif

// Runs an example that returns whether its result is right, and gives the program's status.
inline int report(bool (*example)()) try {
  const bool is_right = example();
  std::printf("The result is %s.\n", is_right ? "right" : "WRONG");
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
