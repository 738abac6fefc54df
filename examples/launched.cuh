// A task that throws has failed, so this passes CUDA's errors on to whoever waits.
#pragma once

#include <stdexcept>

inline void check_launch() {
  if (const cudaError_t error = cudaGetLastError()) throw std::runtime_error(cudaGetErrorString(error));
}
