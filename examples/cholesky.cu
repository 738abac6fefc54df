#include <heddle/heddle.h>

#include "launched.cuh"

using heddle::DeviceView;

__global__ void update_rows(DeviceView<const double, 2> a, DeviceView<const double, 2> b, DeviceView<double, 2> c) {
  for (size_t j = threadIdx.x; j < c.columns(); j += blockDim.x) {
    double sum = 0;
    for (size_t k = 0; k < a.rows(); ++k) sum += a(k, blockIdx.x) * b(k, j);
    c(blockIdx.x, j) -= sum;
  }
}

void update_with_cuda(heddle::CudaStream stream, DeviceView<const double, 2> a, DeviceView<const double, 2> b,
                      DeviceView<double, 2> c) {
  update_rows<<<c.rows(), 64, 0, stream>>>(a, b, c);
  check_launch();
}
