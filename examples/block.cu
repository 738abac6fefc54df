#include <heddle/heddle.h>

#include "launched.cuh"

__global__ void scale_rows(heddle::DeviceView<int, 3> block, int factor) {
  for (size_t x = threadIdx.x; x < block.columns(); x += blockDim.x) block(blockIdx.y, blockIdx.x, x) *= factor;
}

void scale_with_cuda(heddle::CudaStream stream, heddle::DeviceView<int, 3> block, int factor) {
  scale_rows<<<dim3(block.rows(), block.planes()), 32, 0, stream>>>(block, factor);
  check_launch();
}
