// Factorises a matrix in place, with one task that splits itself while workers are idle. cholesky.h has the tasks.
#include "cholesky.h"

#include "report.h"

using heddle::DeviceView;

// In cholesky.cu.
void update_with_cuda(heddle::CudaStream stream, DeviceView<const double, 2> a, DeviceView<const double, 2> b,
                      DeviceView<double, 2> c);

bool example() {
  cholesky::RecursiveTasks tasks;
#ifdef WITH_CUDA
  if (cuda_runtime_works()) tasks.update.cuda(update_with_cuda);
#endif
  constexpr std::size_t size = 700;
  constexpr std::size_t leading_dimension = 704;
  std::vector<double> values = cholesky::matrix_of_ones_factor(size, leading_dimension);
  const heddle::Matrix<double> matrix(values, size, size, leading_dimension);
  tasks.factor(matrix);
  matrix.release();
  return cholesky::is_ones_factor(values, size, leading_dimension);
}

int main() { return report(example); }
