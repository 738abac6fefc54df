#include <curand_kernel.h>
#include <heddle/heddle.h>

#include "launched.cuh"

using Count = unsigned long long;
using heddle::DeviceView;

constexpr unsigned threads = 4096;

__global__ void generate(DeviceView<float, 1> points, Count seed, Count used) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  curandStatePhilox4_32_10_t state;
  curand_init(seed, thread, used, &state);
  for (size_t i = thread; i < points.size(); i += threads) points(i) = curand_uniform(&state);
}

__global__ void count(DeviceView<float, 1> points, DeviceView<Count, 0> hits) {
  Count own = 0;
  for (size_t i = 2 * (blockIdx.x * blockDim.x + threadIdx.x); i < points.size(); i += 2 * threads)
    own += points(i) * points(i) + points(i + 1) * points(i + 1) < 1;
  atomicAdd(hits.data(), own);
}

void shoot_with_cuda(heddle::CudaStream stream, DeviceView<float, 1> points, DeviceView<Count, 0> hits, Count seed,
                     Count& used) {
  generate<<<threads / 256, 256, 0, stream>>>(points, seed, used);
  count<<<threads / 256, 256, 0, stream>>>(points, hits);
  check_launch();
  used += (points.size() + threads - 1) / threads;
}
